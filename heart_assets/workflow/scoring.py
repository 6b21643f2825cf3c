"""New patients' risks from a study's final model, for `heart predict` and the Python API."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from heart_assets.audit.findings import counted
from heart_assets.audit.screening import Marks, Screen, Screened, marked_rows
from heart_assets.errors import InputError
from heart_assets.home import Home
from heart_assets.reading import Batch
from heart_assets.reading.cells import key, label, listing
from heart_assets.reading.new_patients import Seen, find_columns, score_frame
from heart_assets.reading.scores import Formula
from heart_assets.science.fitting.model import FittedModel
from heart_assets.workflow.final_models import load_final_model, model_warnings

AS_PUBLISHED = "replication as published: trained with known leaks or wrong labels"


@dataclass(frozen=True)
class ScoredBatch:
    batch: Batch
    header: list[str]  # the batch's own columns, renamed where `added` needs the name
    added: pd.DataFrame  # the risks, and columns of text as categories


class Scoring:
    """One table's way through a model. Its risks count only once `batches` has ended."""

    def __init__(self, model: FittedModel, accept: Sequence[str], warnings: list[str]) -> None:
        self.model, self.warnings = model, warnings
        stored = model.metadata.get("score")
        self._formula = Formula.restore(stored) if stored else None
        self._predictors = _seen_by(model)
        inputs = self._formula.inputs if self._formula else []
        self._seen = list({seen.name: seen for seen in (*inputs, *self._predictors)}.values())
        names = {key(seen.name): seen.name for seen in self._seen}
        if unknown := [name for name in accept if key(name) not in names]:
            choices = listing(names.values(), 30)
            raise InputError(f"Cannot accept {listing(unknown)}: the predictors are {choices}.")
        self._accepted = {names[key(name)] for name in accept}
        self._screen = Screen(self._seen, self._accepted)
        self._counts: Counter[str] = Counter()
        self._imputed: Counter[str] = Counter()
        self._renamed: dict[str, str] = {}

    @classmethod
    def of_study(cls, home: Home, study: str, model: str | None, accept: Sequence[str]) -> Self:
        return cls(load_final_model(home, study, model), accept, model_warnings(home, study))

    def batches(self, batches: Iterator[Batch], how_to_accept: str) -> Iterator[ScoredBatch]:
        """After the last batch, refuses the table if a column does not fit the model."""
        first = next(batches)
        present = list(first.written)
        needed = find_columns(first.file, present, [seen.name for seen in self._seen])
        codes = self.model.metadata["coded_gaps"]
        frames = (
            (batch, score_frame(batch.source(needed), self._seen, codes))
            for batch in chain([first], batches)
        )
        # Arrow frees the interpreter, so the next batch is read meanwhile.
        with ThreadPoolExecutor(1) as thread:
            reading = thread.submit(next, frames, None)
            while (current := reading.result()) is not None:
                reading = thread.submit(next, frames, None)
                batch, frame = current
                added = self._score(self._with_score(self._screen.take(frame), batch))
                self.warnings += [f"{note.message} {note.action}" for note in batch.notes]
                header = _make_room(present, list(added))
                self._renamed = {a: b for a, b in zip(present, header, strict=True) if a != b}
                yield ScoredBatch(batch, header, added)
        misfits = self._screen.misfits()
        if refused := [text for name, text in misfits.items() if name not in self._accepted]:
            lines = [f"{first.file}: {text}" for text in refused]
            last = f"No risk is given. To score a column as it is, name it with {how_to_accept}."
            raise InputError("\n".join([*lines, last]))
        self.warnings += [f"Accepted as it is: {text}" for text in misfits.values()]
        self.warnings += self._screen.doubts()
        if withheld := self._counts["withheld"]:
            rows = counted(withheld, "row has", "rows have")
            self.warnings.append(f"{rows} no risk: see `no_risk_reason`.")
        if self.model.metadata["as_published"]:
            self.warnings.append(f"This is a {AS_PUBLISHED}.")

    def summary(self) -> list[str]:
        about, scored = self.model.metadata, self._screen.rows - self._counts["withheld"]
        lines = [
            f"Scored {counted(scored, 'row')} with {about['model']} of the study {about['study']}."
        ]
        if when := about.get("by_when"):
            lines.append(f"`risk` is the risk{when}.")
        if outside := self._counts["outside"]:
            rows = counted(outside, "row has", "rows have")
            lines.append(f"{rows} a value unlike any in training: see `outside_training`.")
        fills = {seen.name: f"as {label(seen.fill)}" for seen in self._seen}
        if self.model.preprocessor.imputer is not None:
            fills = dict.fromkeys(fills, "from the other predictors")
        lines += [
            f"{name!r} was imputed {fills[name]} in {counted(rows, 'row')}."
            for name, rows in self._imputed.most_common(10)
            if rows
        ]
        return lines + [f"The file's own {a!r} is now {b!r}." for a, b in self._renamed.items()]

    def _with_score(self, screened: Screened, batch: Batch) -> Screened:
        """Adds the existing score that the model needs. Its inputs are never imputed."""
        if self._formula is None:
            return screened
        rows, name = np.flatnonzero(screened.scorable), self._formula.name
        risks = self._formula.risks(
            screened.frame.iloc[rows], lambda at: f"{batch.file}, line {batch.line[rows[at]]}"
        )
        frame, own = (
            screened.frame.assign(**{name: risks}),
            {seen.name for seen in self._predictors},
        )
        absent = frame[name].isna().to_numpy() & screened.scorable
        return replace(
            screened,
            frame=frame,
            missing={column: rows for column, rows in screened.missing.items() if column in own},
            withheld=screened.withheld | {f"the score {name} has no value": absent},
        )

    def _score(self, screened: Screened) -> pd.DataFrame:
        frame, scorable, rows = screened.frame, screened.scorable, len(screened.frame)
        risks = {}
        for name, found in self.model.predict_all(
            frame if scorable.all() else frame[scorable]
        ).items():
            risks[name] = np.full(rows, np.nan)
            risks[name][scorable] = found
        imputed = {name: missing & scorable for name, missing in screened.missing.items()}
        self._imputed.update({name: int(marked.sum()) for name, marked in imputed.items()})
        self._counts["withheld"] += rows - int(scorable.sum())
        self._counts["outside"] += int(marked_rows(screened.outside, rows).sum())
        texts = {
            "outside_training": screened.outside,
            "imputed": imputed,
            "no_risk_reason": screened.withheld,
        }
        if self.model.metadata["as_published"]:
            texts["warning"] = {AS_PUBLISHED: np.ones(rows, dtype=bool)}
        return pd.DataFrame(risks | {n: _listed(m, rows) for n, m in texts.items()})


def _seen_by(model: FittedModel) -> list[Seen]:
    seen = []
    for column in model.columns:
        if column.is_score:
            continue
        if column.low is None or column.high is None:
            levels = column.levels if column.kind == "categorical" else None
            seen.append(Seen(column.name, levels, column.fill))
            continue
        # A recipe divides by the SD or by the range, of which a quarter stands in for it.
        sd = min(1 / model.preprocessor.line(column)[1], (column.high - column.low) / 4)
        seen.append(Seen(column.name, None, column.fill, column.low, column.high, sd))
    return seen


def _make_room(names: list[str], added: list[str]) -> list[str]:
    taken, header = {key(name) for name in names + added}, []
    for name in names:
        if key(name) in added:
            while key(name) in taken:
                name += "_input"
        header.append(name)
    return header


def _listed(marks: Marks, rows: int) -> pd.Categorical:
    """For each row, the names that mark it."""
    codes, texts = np.zeros(rows, dtype=np.int32), {"": 0}
    if len(marked := np.flatnonzero(marked_rows(marks, rows))):
        table = np.column_stack([each[marked] for each in marks.values()])
        packed = np.packbits(table, axis=1)
        whole = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, leaders, member = np.unique(whole, return_index=True, return_inverse=True)
        names = np.array(list(marks), dtype=object)
        places = [texts.setdefault("; ".join(names[row]), len(texts)) for row in table[leaders]]
        codes[marked] = np.array(places)[member]
    return pd.Categorical.from_codes(codes, list(texts))
