"""A closed form as one SELECT, in the SQL that DuckDB, SQLite and PostgreSQL share."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from heart_assets.reading.cells import label
from heart_assets.reporting.release.closed_form import Field, Form
from heart_assets.warehouse.database import identifier
from heart_assets.warehouse.portable import Tree

_GAPS = ("", "NA", "N/A", "NaN", "nan", "NULL", "?")
_REACH = 100  # of an exponent: PostgreSQL raises an error where others underflow
_FENCE = "limit 1 offset 0"  # or a planner copies a step's arithmetic to each place that uses it
_UNREADABLE = 1e300  # SQLite would read a word as 0


def risk_sql(
    form: Form, fields: list[Field], names: Sequence[str], release: str, notes: Iterable[str]
) -> str:
    """`names` are those of the risk by each horizon, and then of any competing risk."""
    wanted = [(0, steps) for steps in form["horizons"]] or [(0, 0)]
    wanted += [(1, wanted[0][1])] * (len(form["causes"]) > 1)
    columns = []
    for name, (cause, steps) in zip(names, wanted, strict=True):
        query = _Query(fields)
        columns.append(f"{query.text(query.risk(form, cause, steps))} as {identifier(name)}")
    header = "".join(f"-- {' '.join(note.split())}\n" for note in notes)
    parts = ["patients.*", *columns, f'{_literal(release)} as "release"']
    return f"{header}select\n  " + ",\n  ".join(parts) + "\nfrom patients;\n"


class _Query:
    """One patient's risk as a chain of steps. A patient who is filtered out gets NULL."""

    def __init__(self, fields: list[Field]) -> None:
        read = ",\n        ".join(f"{_read(field)} as x{at}" for at, field in enumerate(fields))
        checks = [f"(x{at} is null or {_usable(f'x{at}', f)})" for at, f in enumerate(fields)]
        checks.append(f"({' or '.join(f'x{at} is not null' for at in range(len(fields)))})")
        self.steps = [
            f"select\n        {read}\n      {_FENCE}",
            "select * from step0\n      where " + "\n        and ".join(checks),
        ]

    def add(self, *values: str) -> list[str]:
        """A step that computes these values. Returns their names."""
        step = len(self.steps)
        names = [f"v{step}_{at}" for at in range(len(values))]
        listed = "".join(f",\n        {v} as {n}" for v, n in zip(values, names, strict=True))
        self.steps.append(f"select *{listed}\n      from step{step - 1} {_FENCE}")
        return names

    def text(self, value: str) -> str:
        steps = ",\n    ".join(f"step{at} as (\n      {s})" for at, s in enumerate(self.steps))
        return f"(\n    with {steps}\n    select {value}\n    from step{len(self.steps) - 1}\n  )"

    def risk(self, form: Form, cause: int, steps: int) -> str:
        score = self.score(form) if form["score"] else ""
        sums = self.add(*(_sum(form, each, score) for each in form["causes"]))
        ratios = self.add(*(f"exp({_clipped(each, -_REACH, _REACH)})" for each in sums))
        if not form["horizons"]:
            return f"{ratios[0]} / (1 + {ratios[0]})"

        def hazard(span: slice, causes: Iterable[int] = range(len(ratios))) -> str:
            own = ((sum(form["causes"][at]["steps"][span]), ratios[at]) for at in causes)
            return f"({' + '.join(f'{_literal(base)} * {ratio}' for base, ratio in own)})"

        def free(step: int) -> str:
            total = hazard(slice(step))
            return f"exp(case when {total} > {_REACH} then -{_REACH} else -{total} end)"

        if len(ratios) == 1:
            return f"1 - {free(steps)}"
        shares = [
            f"({free(at)} - {free(at + 1)})\n        * {hazard(slice(at, at + 1), [cause])}"
            f" / {hazard(slice(at, at + 1))}"
            for at in range(steps)
            if form["causes"][cause]["steps"][at] > 0
        ]
        return "\n      + ".join(shares) or f"0 * {ratios[0]}"

    def score(self, form: Form) -> str:
        """The existing score, as it enters the sum."""
        inner, limit = form["score"].get("model"), form["risk_limit"]
        if inner:
            (risk,) = self.add(self.risk(inner, 0, (inner["horizons"] or [0])[0]))
        else:
            (risk,) = self.add(_expression(form["score"]["tree"]))
        (risk,) = self.add(
            f"case when {risk} between 0 and 1 then {_clipped(risk, limit, 1 - limit)} end"
        )
        return {"logit": f"ln({risk} / (1 - {risk}))", "cloglog": f"ln(-ln(1 - {risk}))"}[
            form["score_term"]
        ]


def _read(field: Field) -> str:
    column = f"patients.{identifier(field.name)}"
    text = f"trim(cast({column} as text))"
    gaps = [*(gap for gap in _GAPS if gap not in field.levels), *map(label, field.codes)]
    absent = f"case when {text} in ({_listed(gaps)}) then null"
    if field.is_text:
        return f"{absent} else {text} end"
    value = (
        f"{absent}\n          when ltrim({text}, '0123456789.+-eE') <> '' or {text} in ('.', '-')"
        f" then {_literal(_UNREADABLE)}\n          else cast({column} as double precision) end"
    )
    codes = [code for code in field.codes if not isinstance(code, str)]
    return reduce(lambda inner, code: f"nullif({inner}, {_literal(code)})", codes, value)


def _usable(name: str, field: Field) -> str:
    if field.allowed is None:
        return f"{name} in ({_listed(field.levels)})"
    low, high = map(_literal, field.allowed)
    return f"{name} between {low} and {high}" + f" or {name} = 0" * field.zero_is_real


def _sum(form: Form, cause: Form, score: str) -> str:
    slopes, parts = np.array(cause["slopes"]), [_literal(cause["intercept"])]
    for term in form["terms"]:
        given = value = score if term["field"] is None else f"x{term['field']}"
        if term["fill"] is not None:
            value = f"coalesce({given}, {_literal(term['fill'])})"
        if "levels" in term:
            cases = (
                f"when {_literal(level)} then {_literal(0.0 if at is None else slopes[at])}"
                for level, at in term["levels"]
            )
            own = [f"case {value} {' '.join(cases)} end"]
        else:
            first = term["span"][0]
            constant, unit, *cubics = slopes[first : first + len(term["basis"])] @ term["basis"]
            own = [_literal(constant), f"{_literal(unit)} * {value}"]
            own += [
                f"case when {value} > {knot} then {_literal(cubic)} * power({value} - {knot}, 3) "
                "else 0 end"
                for knot, cubic in zip(map(_literal, term["knots"]), cubics, strict=True)
            ]
        if term["marker"] is not None:
            own.append(
                f"case when {given} is null then {_literal(slopes[term['marker']])} else 0 end"
            )
        parts.append(f"({' + '.join(own)})")
    return "\n          + ".join(parts)


def _expression(tree: Tree) -> str:
    operation, *arguments = tree
    if operation == "field":
        return f"x{arguments[0]}"
    if operation == "value":
        value = _literal(arguments[0])
        return f"cast({value} as double precision)" if isinstance(arguments[0], float) else value
    parts = list(map(_expression, arguments))
    match operation:
        case "case":
            cases = (f"when {a} then {b}" for a, b in zip(parts[::2], parts[1::2], strict=False))
            return f"case {' '.join(cases)} else {parts[-1]} end"
        case "least" | "greatest":  # SQLite has neither
            sign = "<" if operation == "least" else ">"
            pick = "case when {1} is null or {0} {2} {1} then {0} else {1} end"
            return reduce(lambda first, second: pick.format(first, second, sign), parts)
        case "count":
            return f"cast(cast({parts[0]} as integer) as double precision)"
        case "absent":
            return f"({parts[0]} is null)"
        case "not":
            return f"(not {parts[0]})"
        case "coalesce" | "exp" | "ln" | "sqrt" | "abs" | "power":
            return f"{operation}({', '.join(parts)})"
    return f"({f' {operation} '.join(parts)})"


def _clipped(name: str, low: float, high: float) -> str:
    least, most = _literal(low), _literal(high)
    return (
        f"case when {name} < {least} then {least} when {name} > {most} then {most} else {name} end"
    )


def _listed(values: Iterable[Any]) -> str:
    return ", ".join(map(_literal, values))


def _literal(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    text = repr(float(value))
    text += "e0" * ("e" not in text)  # or DuckDB takes it for a decimal of fixed width
    return f"({text})" if text.startswith("-") else text
