"""New patients' risks from a final model or a release, for `heart predict` and the Python API."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from heart_assets.audit.findings import counted
from heart_assets.audit.screening import Marks, Screen, Screened, marked_rows
from heart_assets.errors import InputError, StudyError
from heart_assets.home import RELEASE_FILE, Home
from heart_assets.reading import Batch
from heart_assets.reading.cells import key, label, listing
from heart_assets.reading.new_patients import score_frames, seen_by
from heart_assets.reading.releases import Release, read_release
from heart_assets.reading.scores import Formula, inputs_of
from heart_assets.science.fitting.individual import individual_columns
from heart_assets.science.fitting.model import FittedModel
from heart_assets.science.learners.registry import load_learner
from heart_assets.warehouse.generations import published_studies
from heart_assets.workflow.final_models import load_final_model, model_warnings

AS_PUBLISHED = "replication as published: trained with known leaks or wrong labels"


@dataclass(frozen=True)
class ScoredBatch:
    batch: Batch
    header: list[str]  # the batch's own columns, renamed where `added` needs the name
    added: pd.DataFrame  # the risks, and columns of text as categories


class Scoring:
    """One table's way through a model. Its risks count only once `batches` has ended."""

    def __init__(
        self,
        model: FittedModel,
        accept: Sequence[str],
        warnings: list[str],
        explain: bool = False,
        release: str | None = None,
    ) -> None:
        if explain and not (model.plan.entry.additive or model.plan.entry.has_shap):
            raise StudyError(
                f"{model.plan.name} has no contributions: only the regressions, XGBoost, LightGBM "
                "and CatBoost can explain a risk. Choose one of those, or ask for no explanation."
            )
        self.model, self.warnings, self._explain, self._release = model, warnings, explain, release
        stored = model.metadata.get("score")
        self._formula = Formula.restore(stored) if stored else None
        self._predictors = seen_by(model)
        self.seen, self.coded_gaps = inputs_of(model)
        names = {key(seen.name): seen.name for seen in self.seen}
        if unknown := [name for name in accept if key(name) not in names]:
            choices = listing(names.values(), 30)
            raise InputError(f"Cannot accept {listing(unknown)}: the predictors are {choices}.")
        self._accepted = {names[key(name)] for name in accept}
        self._screen = Screen(self.seen, self._accepted)
        self._counts: Counter[str] = Counter()
        self._imputed: Counter[str] = Counter()
        self._renamed: dict[str, str] = {}

    @classmethod
    def of_release(cls, release: Release, accept: Sequence[str], explain: bool = False) -> Self:
        return cls(release.model, accept, list(release.about["warnings"]), explain, release.id)

    @classmethod
    def of(
        cls, home: Home, source: str | Path, model: str | None, accept: Sequence[str], explain: bool
    ) -> Self:
        """`source` is a study's name or a release's folder. A bare name is the study's, if any."""
        name, folder = str(source), Path(source)
        bare = isinstance(source, str) and folder.name == name
        is_release = (folder / RELEASE_FILE).is_file()
        if bare and (not is_release or name in published_studies(home)):
            fitted, warnings = load_final_model(home, name, model), model_warnings(home, name)
            warnings += [f"This is the study {name}. For the release, write ./{name}"] * is_release
            return cls(fitted, accept, warnings, explain)
        release = read_release(folder)
        if model not in (None, own := release.model.plan.name):
            raise StudyError(f"{folder} holds only the model {own}. Name no model.")
        return cls.of_release(release, accept, explain)

    @property
    def is_pickled(self) -> bool:
        plan, frozen = self.model.plan, self._formula and self._formula.frozen
        own = not plan.entry.additive and load_learner(plan.engine).pickled
        return own or bool(frozen and Scoring.of_release(frozen, ()).is_pickled)

    def batches(self, batches: Iterator[Batch], how_to_accept: str) -> Iterator[ScoredBatch]:
        """After the last batch, refuses the table if a column does not fit the model."""
        frames = score_frames(batches, self.seen, self.coded_gaps)
        # Arrow frees the interpreter, so the next batch is read meanwhile.
        with ThreadPoolExecutor(1) as thread:
            reading = thread.submit(next, frames, None)
            while (current := reading.result()) is not None:
                reading = thread.submit(next, frames, None)
                batch, frame = current
                present, screened = list(batch.written), self._screen.take(frame, len(batch.line))
                added = self._score(self._with_score(screened, batch))
                self.warnings += [f"{note.message} {note.action}" for note in batch.notes]
                header = _make_room(present, list(added))
                self._renamed = {a: b for a, b in zip(present, header, strict=True) if a != b}
                yield ScoredBatch(batch, header, added)
        misfits = self._screen.misfits()
        if refused := [text for name, text in misfits.items() if name not in self._accepted]:
            lines = [f"{batch.file}: {text}" for text in refused]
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
        if self._release:
            lines.append(f"The release is {self._release}.")
        if when := about.get("by_when"):
            lines.append(f"`risk` is the risk{when}.")
        if self._formula and self.model.summary.get("covariance"):
            lines.append(
                f"The interval is of the update alone, and takes {self._formula.name} as given."
            )
        if outside := self._counts["outside"]:
            rows = counted(outside, "row has", "rows have")
            lines.append(f"{rows} a value unlike any in training: see `outside_training`.")
        fills = {seen.name: f"as {label(seen.fill)}" for seen in self.seen}
        frozen = self._formula and self._formula.frozen
        if self.model.preprocessor.imputer or (frozen and frozen.model.preprocessor.imputer):
            fills = dict.fromkeys(fills, "from the other predictors")
        lines += [
            f"{name!r} was imputed {fills[name]} in {counted(rows, 'row')}."
            for name, rows in self._imputed.most_common(10)
            if rows
        ]
        return lines + [f"The file's own {a!r} is now {b!r}." for a, b in self._renamed.items()]

    def _with_score(self, screened: Screened, batch: Batch) -> Screened:
        """Adds the existing score that the model needs. Only a release imputes its inputs."""
        if self._formula is None:
            return screened
        rows, name = np.flatnonzero(screened.scorable), self._formula.name
        risks = self._formula.risks(
            screened.frame.iloc[rows], lambda at: f"{batch.file}, line {batch.line[rows[at]]}"
        )
        frame = screened.frame.assign(**{name: risks})
        own = {seen.name for seen in (self.seen if self._formula.release else self._predictors)}
        absent = frame[name].isna().to_numpy() & screened.scorable
        return replace(
            screened,
            frame=frame,
            missing={column: rows for column, rows in screened.missing.items() if column in own},
            withheld=screened.withheld | {f"the score {name} has no value": absent},
        )

    def _score(self, screened: Screened) -> pd.DataFrame:
        frame, scorable, rows = screened.frame, screened.scorable, len(screened.frame)
        whole = scorable.all()
        risks = individual_columns(self.model, frame if whole else frame[scorable], self._explain)
        for name, found in [] if whole else list(risks.items()):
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
        added = risks | {name: _listed(marks, rows) for name, marks in texts.items()}
        if self._release:
            added["release"] = pd.Categorical.from_codes(np.zeros(rows, np.int8), [self._release])
        return pd.DataFrame(added, copy=False)


def _make_room(names: list[str], added: list[str]) -> list[str]:
    taken, header = {key(name) for name in names + added}, []
    for name in names:
        if key(name) in map(key, added):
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
