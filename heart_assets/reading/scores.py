"""An existing score as a formula of a patient's columns, for the cohort and for new patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from heart_assets.errors import InputError, StudyError
from heart_assets.reading.cells import holds_numbers, listing
from heart_assets.reading.cleaning import absent_column
from heart_assets.reading.columns import levels_of
from heart_assets.reading.new_patients import Seen
from heart_assets.reading.source import PREDICTOR_ROLES, ColumnRole, SourceTable, with_role
from heart_assets.study import Study
from heart_assets.warehouse.database import identifier
from heart_assets.warehouse.expressions import columns_read, evaluate, words_compared

_READABLE = (*PREDICTOR_ROLES, "comparator", "excluded", "site", "constant")


@dataclass(frozen=True)
class Formula:
    name: str
    sql: str
    inputs: list[Seen]  # as the study's cohort held them
    aliases: list[str]  # the same columns, as the expression spells them

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), inputs=[Seen(**each) for each in stored["inputs"]])

    def risks(self, frame: pd.DataFrame, where: Callable[[int], str]) -> pd.Series:
        """NaN where the score is NULL. `where` names a row's place in its file."""
        columns = frame[[seen.name for seen in self.inputs]].set_axis(self.aliases, axis=1)
        try:
            risks = evaluate(self.sql, columns)
        except ValueError as error:
            raise InputError(f"scores.{self.name}.sql: {error}") from None
        if len(wrong := np.flatnonzero((risks < 0) | (risks > 1))):
            value = listing([risks[wrong[0]]]) if np.isfinite(risks[wrong[0]]) else "undefined"
            raise InputError(
                f"{where(wrong[0])}: the score {self.name!r} is {value}, and must be a risk from 0 "
                f"to 1 ({len(wrong):,} such rows). Divide percentages by 100, and turn points "
                "into risks."
            )
        return pd.Series(risks, frame.index, name=self.name)


def study_formulas(
    study: Study, source: SourceTable, roles: dict[str, ColumnRole]
) -> dict[str, Formula]:
    """Those of `data.comparators`, under their columns' names, then those of `[scores]`."""
    formulas = {}
    for name in map(str, map(source.find, study.data.comparators)):
        if name in with_role(roles, "comparator"):
            formulas[name] = Formula(name, identifier(name), [_seen(source, name, roles)], [name])
    for name, score in study.scores.items():
        entry = "sql" if score.column is None else "column"
        place = f"{study.locate(f'scores.{name}', entry)}: scores.{name}.{entry}"
        sql = score.sql or identifier(score.column or "")
        try:
            aliases = {alias.lower(): alias for alias in columns_read(sql)}
        except ValueError as error:
            raise StudyError(f"{place}: {error}") from None
        inputs = []
        for alias in aliases.values():
            if (found := source.find(alias)) is None:
                raise StudyError(f"{place}: {absent_column(source, alias)}")
            if roles[found].role not in _READABLE:
                role = roles[found].role.replace("_", " ")
                raise StudyError(f"{place}: a score cannot read {found!r}, whose role is {role}.")
            inputs.append(_seen(source, found, roles))
            if word := _misspelt_level(words_compared(sql, alias), inputs[-1].levels or []):
                raise StudyError(
                    f"{place}: {found!r} is never {word!r}. Its values are "
                    f"{listing(inputs[-1].levels or [])}."
                )
        if not inputs:
            raise StudyError(f"{place}: it reads no column.")
        if name in formulas or source.find(name) in with_role(roles, *PREDICTOR_ROLES):
            raise StudyError(f"{place}: {name!r} is also a column's name. Rename the score.")
        formulas[name] = Formula(name, sql, inputs, list(aliases.values()))
    return formulas


def _misspelt_level(words: list[str], levels: Sequence[Any]) -> str | None:
    """One in the wrong case, or any if none is a level. Otherwise the cohort may just lack it."""
    if not levels or not all(isinstance(level, str) for level in levels):
        return None
    absent, folded = [word for word in words if word not in levels], set(map(str.casefold, levels))
    return next((word for word in absent if absent == words or word.casefold() in folded), None)


def _seen(source: SourceTable, name: str, roles: dict[str, ColumnRole]) -> Seen:
    column = source.frame[name]
    if not column.count():
        return Seen(name, None, None)
    if roles[name].role == "categorical" or not holds_numbers(column):
        return Seen(name, levels_of(column), column.mode().tolist()[0])
    low, high = float(column.min()), float(column.max())
    return Seen(name, None, float(column.median()), low, high, float(column.std(ddof=0)))
