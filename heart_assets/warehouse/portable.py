"""A score's SQL as a tree of the few operations that every engine, and a browser, do alike."""

from collections.abc import Mapping
from typing import Any

from heart_assets.warehouse.expressions import expression_tree

Tree = list[Any]  # an operation, then its arguments
Typed = tuple[Tree, str]  # with its type: number, text, flag or null
_FUNCTIONS = {name: name for name in ("+", "-", "*", "/", "exp", "ln", "sqrt", "abs")}
_FUNCTIONS |= dict.fromkeys(("^", "**", "pow", "power"), "power")
_COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}


def portable_tree(sql: str, columns: Mapping[str, Typed]) -> Tree:
    """`columns` has what stands for each column, by its name in lower case. Raises ValueError,
    which names the part that has no sure equal elsewhere."""
    return _Translation(columns).number(expression_tree(sql))


class _Translation:
    def __init__(self, columns: Mapping[str, Typed]) -> None:
        self.columns = columns

    def number(self, node: dict[str, Any]) -> Tree:
        return self.alike([node], "number")[0][0]

    def flag(self, node: dict[str, Any]) -> Tree:
        tree, kind = self.typed(node)
        return tree if kind == "flag" else ["<>", self.number(node), ["value", 0.0]]

    def alike(self, nodes: list[dict[str, Any]], *wanted: str) -> tuple[list[Tree], str]:
        """As values of one type. A flag counts as 0 or 1."""
        found = [
            (["count", tree], "number") if kind == "flag" else (tree, kind)
            for tree, kind in map(self.typed, nodes)
        ]
        kinds = {kind for _, kind in found if kind != "null"} | set(wanted)
        if len(kinds) > 1:
            raise ValueError("text in place of a number")
        return [tree for tree, _ in found], min(kinds, default="number")

    def compared(self, sign: str, *sides: dict[str, Any]) -> Tree:
        # Engines sort text in different orders.
        return [sign, *self.alike(list(sides), *["number"] * (sign not in ("=", "<>")))[0]]

    def typed(self, node: dict[str, Any]) -> Typed:
        kind, children = node["type"], node.get("children", [])
        if kind in _COMPARISONS:
            return self.compared(_COMPARISONS[kind], node["left"], node["right"]), "flag"
        match kind:
            case "COLUMN_REF":
                return self.columns[node["column_names"][0].lower()]
            case "VALUE_CONSTANT":
                return _constant(**node["literal"])
            case "FUNCTION":
                return self.function(node), "number"
            case "CASE_EXPR":
                checks = node["case_checks"]
                values, own = self.alike([*(c["then_expr"] for c in checks), node["else_expr"]])
                pairs = zip((self.flag(c["when_expr"]) for c in checks), values, strict=False)
                return ["case", *(part for pair in pairs for part in pair), values[-1]], own
            case "OPERATOR_COALESCE":
                values, own = self.alike(children)
                return ["coalesce", *values, ["value", None]], own
            case "CONJUNCTION_AND" | "CONJUNCTION_OR" | "OPERATOR_NOT":
                return [kind.split("_")[1].lower(), *map(self.flag, children)], "flag"
            case "OPERATOR_IS_NULL" | "OPERATOR_IS_NOT_NULL":
                tree = ["absent", self.typed(children[0])[0]]
            case "COMPARE_IN" | "COMPARE_NOT_IN":
                tree = ["or", *(self.compared("=", children[0], each) for each in children[1:])]
            case "COMPARE_BETWEEN":
                ends = (">=", node["lower"]), ("<=", node["upper"])
                tree = ["and", *(self.compared(sign, node["input"], end) for sign, end in ends)]
            case "OPERATOR_CAST":
                target = node["type_expr"]["type_name"].upper()
                counts = self.typed(node["child"])[1] == "flag" and "INT" in target
                if not counts and target != "DOUBLE":
                    raise ValueError(f"a cast to {target}")
                return self.number(node["child"]), "number"
            case _:
                raise ValueError(kind.lower().replace("_", " "))
        return ["not", tree] if "_NOT_" in kind else tree, "flag"

    def function(self, node: dict[str, Any]) -> Tree:
        name = node["function_name"].lower()
        if name not in (*_FUNCTIONS, "least", "greatest", "log10"):
            raise ValueError(f"the function {name}")
        values = [self.number(each["expression"]) for each in node["arguments"]]
        if name == "log10":
            return ["/", ["ln", *values], ["ln", ["value", 10.0]]]
        if name in "+-" and len(values) == 1:
            return [name, ["value", 0.0], *values]
        return [_FUNCTIONS.get(name, name), *values]


def _constant(kind: str, text: str) -> Typed:
    if kind == "STRING":
        return ["value", text], "text"
    if kind == "NULL_LITERAL":
        return ["value", None], "null"
    return ["value", float(text == "true" if kind == "BOOLEAN" else text)], "number"
