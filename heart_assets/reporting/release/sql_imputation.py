"""Chained imputation as steps of one SELECT.

A patient's missing values are normal given the rest. Gaussian elimination finds that distribution,
written out term by term; a recorded column has a `gain` of 0, and so drops out of it.
"""

from collections.abc import Callable

from heart_assets.reporting.release.closed_form import Form
from heart_assets.reporting.release.sql_values import clipped, literal

MOST_COLUMNS = 32  # coded: the text grows with their cube, to about 400 kB
Add = Callable[..., list[str]]  # computes values in a new step, and returns their names
Values = dict[int | None, str]  # by field, and None for an existing score


def is_too_wide(form: Form | None) -> bool:
    columns = 0
    while form:
        columns += len(form["imputer"]["mean"]) if form["imputer"] else 0
        form = (form["score"] or {}).get("model")
    return columns > MOST_COLUMNS


def imputations(imputer: Form, given: Values, add: Add) -> list[Values]:
    """The patient's values, completed once for each imputation."""
    precision, width = imputer["precision"], len(imputer["mean"])
    coded = [each for own in imputer["columns"] for each in _coded(own, given[own["field"]])]
    centred = add(*(f"{x} - {literal(m)}" for x, m in zip(coded, imputer["mean"], strict=True)))
    gain, pull = [""] * width, [""] * width
    link: dict[int, list[str]] = {}  # of each column to those before it
    for j in reversed(range(width)):
        later = {k: f"{link[k][j]} * {gain[k]}" for k in range(j + 1, width)}
        own = [
            " - ".join([literal(precision[i][j]), *(f"{link[k][i]} * {later[k]}" for k in later)])
            for i in range(j + 1)
        ]
        known = (
            f"{literal(p)} * coalesce({x}, 0)" for p, x in zip(precision[j], centred, strict=True)
        )
        gain[j], pull[j], *link[j] = add(
            f"case when {centred[j]} is null then {_double(1)} / ({own[j]}) else 0 end",
            " - ".join([" + ".join(known), *(f"{pull[k]} * {later[k]}" for k in later)]),
            *map(_double, own[:j]),
        )
    draws: list[list[str]] = [[] for _ in imputer["deviates"]]
    for j in range(width):
        values = (
            f"{literal(deviates[j])} * sqrt({gain[j]}) - {gain[j]} * ({pull[j]}"
            + "".join(f" + {a} * {b}" for a, b in zip(link[j], drawn, strict=True))
            + ")"
            for deviates, drawn in zip(imputer["deviates"], draws, strict=True)
        )
        for drawn, name in zip(draws, add(*values), strict=True):
            drawn.append(name)
    versions, fields = [], [own["field"] for own in imputer["columns"]]
    for drawn in draws:
        row = [f"({x} + {literal(mean)})" for x, mean in zip(drawn, imputer["mean"], strict=True)]
        filled = (
            f"coalesce({given[own['field']]}, {_decoded(own, row[slice(*own['span'])])})"
            for own in imputer["columns"]
        )
        versions.append(given | dict(zip(fields, add(*filled), strict=True)))
    return versions


def _double(value: object) -> str:
    """PostgreSQL would compute with constants as decimals of growing length."""
    return f"cast({value} as double precision)"


def _coded(column: Form, value: str) -> list[str]:
    """NULL where the value is missing."""
    if not column["levels"]:
        return [f"({value} - {literal(column['shift'])}) / {literal(column['scale'])}"]
    start, stop = column["span"]
    return [
        _double(f"case when {value} = {literal(level)} then 1 when {value} is not null then 0 end")
        for level in column["levels"][start - stop :]
    ]


def _decoded(column: Form, block: list[str]) -> str:
    """A number within the training range, or the nearest level."""
    if not (levels := list(map(literal, column["levels"]))):
        value = f"{block[0]} * {literal(column['scale'])} + {literal(column['shift'])}"
        return clipped(value, column["low"], column["high"])
    if len(levels) == 2:
        return f"case when {block[0]} > 0.5 then {levels[1]} else {levels[0]} end"
    cases = (
        f"when {' and '.join(f'{own} >= {other}' for other in block[at + 1 :])} then {levels[at]}"
        for at, own in enumerate(block[:-1])
    )
    return f"case {' '.join(cases)} else {levels[-1]} end" if levels[1:] else levels[0]
