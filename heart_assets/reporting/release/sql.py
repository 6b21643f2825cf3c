"""A closed form as one SELECT, in the SQL that DuckDB, SQLite and PostgreSQL share."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from heart_assets.reading.cells import label
from heart_assets.reporting.release.closed_form import Field, Form
from heart_assets.reporting.release.sql_imputation import imputations, is_too_wide
from heart_assets.reporting.release.sql_values import clipped, literal, literals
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
        query = _Query(fields, not is_too_wide(form))
        columns.append(f"{query.text(query.risk(form, cause, steps))} as {identifier(name)}")
    header = "".join(f"-- {' '.join(note.split())}\n" for note in notes)
    parts = ["patients.*", *columns, f'{literal(release)} as "release"']
    return f"{header}select\n  " + ",\n  ".join(parts) + "\nfrom patients;\n"


class _Query:
    """One patient's risk as a chain of steps. A patient who is filtered out gets NULL."""

    def __init__(self, fields: list[Field], imputes: bool) -> None:
        self.imputes = imputes  # by chained equations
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
        score, entered = self.score(form) if form["score"] else ("", "")
        given = {t["field"]: f"x{t['field']}" for t in form["terms"]} | {None: score}
        versions = [given]
        if form["imputer"] and self.imputes:
            versions = imputations(form["imputer"], given, self.add)
        elif form["imputer"]:
            known = " and ".join(f"{name} is not null" for name in given.values() if name)
            self.steps.append(f"select * from step{len(self.steps) - 1} where {known}")
        risks = [self.risk_given(form, each | {None: entered}, cause, steps) for each in versions]
        return f"({' + '.join(self.add(*risks))}) / {len(risks)}" if risks[1:] else risks[0]

    def risk_given(self, form: Form, values: dict[int | None, str], cause: int, steps: int) -> str:
        sums = self.add(*(_sum(form, each, values) for each in form["causes"]))
        ratios = self.add(*(f"exp({clipped(each, -_REACH, _REACH)})" for each in sums))
        if not form["horizons"]:
            return f"{ratios[0]} / (1 + {ratios[0]})"

        def hazard(span: slice, causes: Iterable[int] = range(len(ratios))) -> str:
            own = ((sum(form["causes"][at]["steps"][span]), ratios[at]) for at in causes)
            return f"({' + '.join(f'{literal(base)} * {ratio}' for base, ratio in own)})"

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

    def score(self, form: Form) -> tuple[str, str]:
        """The existing score, and the same as it enters the sum."""
        inner, limit = form["score"].get("model"), form["risk_limit"]
        if inner:
            (score,) = self.add(self.risk(inner, 0, (inner["horizons"] or [0])[0]))
        else:
            (score,) = self.add(_expression(form["score"]["tree"]))
        (risk,) = self.add(
            f"case when {score} between 0 and 1 then {clipped(score, limit, 1 - limit)} end"
        )
        links = {"logit": f"ln({risk} / (1 - {risk}))", "cloglog": f"ln(-ln(1 - {risk}))"}
        return score, links[form["score_term"]]


def _read(field: Field) -> str:
    column = f"patients.{identifier(field.name)}"
    text = f"trim(cast({column} as text))"
    gaps = [*(gap for gap in _GAPS if gap not in field.levels), *map(label, field.codes)]
    absent = f"case when {text} in ({literals(gaps)}) then null"
    if field.is_text:
        return f"{absent} else {text} end"
    value = (
        f"{absent}\n          when ltrim({text}, '0123456789.+-eE') <> '' or {text} in ('.', '-')"
        f" then {literal(_UNREADABLE)}\n          else cast({column} as double precision) end"
    )
    codes = [code for code in field.codes if not isinstance(code, str)]
    return reduce(lambda inner, code: f"nullif({inner}, {literal(code)})", codes, value)


def _usable(name: str, field: Field) -> str:
    if field.allowed is None:
        return f"{name} in ({literals(field.levels)})"
    low, high = map(literal, field.allowed)
    return f"{name} between {low} and {high}" + f" or {name} = 0" * field.zero_is_real


def _sum(form: Form, cause: Form, values: dict[int | None, str]) -> str:
    slopes, parts = np.array(cause["slopes"]), [literal(cause["intercept"])]
    for term in form["terms"]:
        given = value = values[term["field"]]
        if term["fill"] is not None:
            value = f"coalesce({given}, {literal(term['fill'])})"
        if "levels" in term:
            cases = (
                f"when {literal(level)} then {literal(0.0 if at is None else slopes[at])}"
                for level, at in term["levels"]
            )
            own = [f"case {value} {' '.join(cases)} end"]
        else:
            first = term["span"][0]
            constant, unit, *cubics = slopes[first : first + len(term["basis"])] @ term["basis"]
            own = [literal(constant), f"{literal(unit)} * {value}"]
            own += [
                f"case when {value} > {knot} then {literal(cubic)} * power({value} - {knot}, 3) "
                "else 0 end"
                for knot, cubic in zip(map(literal, term["knots"]), cubics, strict=True)
            ]
        if term["marker"] is not None:
            own.append(
                f"case when {given} is null then {literal(slopes[term['marker']])} else 0 end"
            )
        parts.append(f"({' + '.join(own)})")
    return "\n          + ".join(parts)


def _expression(tree: Tree) -> str:
    operation, *arguments = tree
    if operation == "field":
        return f"x{arguments[0]}"
    if operation == "value":
        value = literal(arguments[0])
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
