"""An existing score as a formula of a patient's columns, for the cohort and for new patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from heart_assets.errors import InputError, StudyError
from heart_assets.reading.cells import holds_numbers, key, label, listing
from heart_assets.reading.cleaning import absent_column
from heart_assets.reading.columns import levels_of
from heart_assets.reading.new_patients import Seen, answers_yes_or_no, score_frame, seen_by
from heart_assets.reading.releases import Release, read_release
from heart_assets.reading.source import PREDICTOR_ROLES, ColumnRole, SourceTable, with_role
from heart_assets.science.evaluation.levels import MIN_PATIENTS
from heart_assets.science.fitting.model import FittedModel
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
    release: dict[str, Any] | None = None  # the content of one, in place of `sql`
    rare_levels: dict[str, list[Any]] = field(default_factory=dict)  # that no release may name

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), inputs=[Seen(**each) for each in stored["inputs"]])

    @cached_property
    def frozen(self) -> Release | None:
        return Release(self.release) if self.release else None

    def as_released(
        self, frame: pd.DataFrame, where: Callable[[int], str]
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """What the release's model takes, in its names and spellings, and the rows that it scores:
        not those with a level that it does not know, or with no value at all."""
        assert self.frozen
        columns = frame[[seen.name for seen in self.inputs]].set_axis(self.aliases, axis=1)
        source = SourceTable.from_frame(columns, f"The columns of the score {self.name}")
        model = self.frozen.model
        columns = score_frame(source, *inputs_of(model))
        usable = columns.notna().any(axis=1).to_numpy(copy=True)
        for seen in inputs_of(model)[0]:
            if seen.levels:
                values, known = columns[seen.name], {label(each): each for each in seen.levels}
                spelt = values.map({v: known.get(label(v)) for v in values.dropna().unique()})
                usable &= (values.isna() | spelt.notna()).to_numpy()
                columns[seen.name] = spelt.astype("str" if isinstance(seen.fill, str) else float)
        if stored := model.metadata.get("score"):
            inner = Formula.restore(stored)
            columns[inner.name] = inner.risks(columns, where)
            usable &= columns[inner.name].notna().to_numpy()
        return columns, usable

    def risks(self, frame: pd.DataFrame, where: Callable[[int], str]) -> pd.Series:
        """NaN where the score is NULL. `where` names a row's place in its file."""
        if self.frozen:
            found = np.full(len(frame), np.nan)
            if len(frame):
                columns, usable = self.as_released(frame, where)
                found[usable] = self.frozen.model.predict(columns[usable])
            return pd.Series(found, frame.index, name=self.name)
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


def inputs_of(model: FittedModel) -> tuple[list[Seen], dict[str, list[Any]]]:
    """All the columns that a final model reads, and their codes for a missing value."""
    inputs, codes = [], {name: list(own) for name, own in model.metadata["coded_gaps"].items()}
    if stored := model.metadata.get("score"):
        formula = Formula.restore(stored)
        inputs, spelling = formula.inputs, {key(name): name for name in codes}
        for name, own in inputs_of(formula.frozen.model)[1].items() if formula.frozen else ():
            codes.setdefault(spelling.get(key(name), name), []).extend(own)
    return list({seen.name: seen for seen in (*inputs, *seen_by(model))}.values()), codes


def study_formulas(
    study: Study, source: SourceTable, roles: dict[str, ColumnRole]
) -> dict[str, Formula]:
    """Those of `data.comparators`, under their columns' names, then those of `[scores]`."""
    formulas = {}
    for name in map(str, map(source.find, study.data.comparators)):
        if name in with_role(roles, "comparator"):
            formulas[name] = Formula(name, identifier(name), [_seen(source, name, roles)], [name])
    for name, score in study.scores.items():
        (entry,) = score.model_dump(exclude_none=True)
        place = f"{study.locate(f'scores.{name}', entry)}: scores.{name}.{entry}"
        if name in formulas or source.find(name) in with_role(roles, *PREDICTOR_ROLES):
            raise StudyError(f"{place}: {name!r} is also a column's name. Rename the score.")
        if score.release:
            formulas[name] = _released(study, name, source, place)
            continue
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
        rare = {seen.name: _rare_levels(source, seen, sql) for seen in inputs}
        formulas[name] = Formula(name, sql, inputs, list(aliases.values()), rare_levels=rare)
    return formulas


def _released(study: Study, name: str, source: SourceTable, place: str) -> Formula:
    try:
        release = read_release(study.resolve(study.scores[name].release or ""))
    except InputError as error:
        raise StudyError(f"{place}: {error}") from None
    if release.about["horizon"] != next(iter(study.data.horizon), None):
        wanted = release.about["horizon"]
        raise StudyError(
            f"{place}: the release gives the risk of {release.about['outcome']}, so the study "
            + (
                f"needs `time`, and {wanted:g} as its first `horizon`."
                if wanted
                else "takes no `time`."
            )
        )
    own, inputs = inputs_of(release.model)[0], []
    for seen in own:
        if (found := source.find(seen.name)) is None:
            raise StudyError(f"{place}: {absent_column(source, seen.name)}")
        inputs.append(replace(seen, name=found))
    return Formula(name, "", inputs, [seen.name for seen in own], release.content)


def _rare_levels(source: SourceTable, seen: Seen, sql: str) -> list[Any]:
    """Those that the expression does not name itself."""
    if not seen.levels or answers_yes_or_no(seen.levels):
        return []
    counts = source.frame[seen.name].value_counts()
    return [each for each in counts.index[counts < MIN_PATIENTS].tolist() if label(each) not in sql]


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
