"""Turns models and folds into tasks, each under a key that hashes all that decides it."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.learners.searches import Size
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.schemes.base import Fold
from heart_assets.science.tuning.cost import (
    coded_size,
    importance_seconds,
    refit_seconds,
    search_seconds,
)
from heart_assets.science.tuning.search import Choice, SearchPart, choose, search_parts
from heart_assets.science.tuning.sized import size_of
from heart_assets.warehouse.disk import digest
from heart_assets.warehouse.fold_store import FoldStore
from heart_assets.workflow import tasks


class Rows(NamedTuple):
    """A whole sample. A worker gets it once, and each task names its rows by position."""

    digest: str
    sample: Sample


@dataclass(frozen=True)
class Task:
    key: str
    kind: str  # search, refit, importance, final or bootstrap
    code: str  # the digest of that kind's code
    plan: ModelPlan
    rows: Rows
    seconds: float  # expected
    # Those after the plan and the rows. Called late, since it may read the results of `after`.
    arguments: Callable[[], tuple[Any, ...]]
    after: tuple["Task", ...] = ()


def _hash_arrays(*arrays: np.ndarray | None) -> list[str | None]:
    return [
        None if array is None else hashlib.sha256(array.astype(np.int64).tobytes()).hexdigest()
        for array in arrays
    ]


def sample_digest(sample: Sample) -> str:
    rows = pd.util.hash_pandas_object(sample.predictors, index=False).to_numpy()
    hashes = _hash_arrays(rows, sample.outcome, sample.patient)
    if follow_up := sample.follow_up:
        time = follow_up.time.astype(np.float64).view(np.int64)
        hashes += [
            *_hash_arrays(time, follow_up.status),
            f"{follow_up.horizons} {follow_up.competes}",
        ]
    return digest(list(sample.predictors.columns), sample.categorical, hashes)


class ModelTasks:
    """The tasks of one model on one sample. Their results share a folder of the store."""

    def __init__(self, plan: ModelPlan, sample: Sample, data: str, store: FoldStore) -> None:
        self.plan, self.sample, self.store = plan, sample, store
        self._code = {kind: tasks.code_digest(plan, kind) for kind in tasks.FUNCTIONS}
        criterion = METRICS[plan.select_by].reads, METRICS[plan.select_by].higher_is_better
        # Every task follows from a search, so a change to its code retires the whole folder.
        self.folder = digest(data, self._code["search"], criterion, asdict(replace(plan, name="")))
        self._rows = Rows(data, sample)

    def fold(self, fold: Fold, shuffles: int) -> Task:
        return self._refit(fold, self.plan, lambda rows: rows, ["fold", shuffles], shuffles)

    def reweighted(self, fold: Fold, class_weights: str) -> Task:
        plan = replace(self.plan, class_weights=class_weights)
        return self._refit(fold, plan, lambda rows: rows, ["weights", class_weights])

    def reimputed(self, fold: Fold, missing_data: str) -> Task:
        plan = replace(self.plan, missing_data=missing_data)
        return self._refit(fold, plan, lambda rows: rows, ["missing", missing_data])

    def recounted(self, fold: Fold, counts: np.ndarray) -> Task:
        """With each row as often as `counts` says."""
        label = ["counts", _hash_arrays(counts)]
        return self._refit(fold, self.plan, lambda rows: np.repeat(rows, counts[rows]), label)

    def final(self, metadata: dict[str, Any]) -> Task:
        return Task(
            *self._identity("final", metadata),
            self.plan,
            self._rows,
            refit_seconds(self.plan, self._coded),
            lambda: (self.final_params(), metadata),
            self._searches(np.arange(len(self.sample))),
        )

    def bootstrap(self, draws: range, tuned: bool) -> Task:
        """Refits on these bootstrap samples: each with its own search, or the final settings."""
        return Task(
            *self._identity("bootstrap", draws.start, draws.stop, tuned),
            self.plan,
            self._rows,
            len(draws) * self.whole_fit_seconds(tuned),
            lambda: (None if tuned else self.final_params(), draws),
            () if tuned else self._searches(np.arange(len(self.sample))),
        )

    def whole_fit_seconds(self, tuned: bool) -> float:
        search = search_seconds(self.plan, self._coded) if tuned else 0
        return search + refit_seconds(self.plan, self._coded)

    def final_params(self) -> dict[str, Any]:
        return self.choice(np.arange(len(self.sample))).params

    def choice(self, train: np.ndarray) -> Choice:
        scores = [self.store.require(task.key)["scores"] for task in self._searches(train)]
        return choose(self.plan, self._size(train), self._parts, scores)

    def _size(self, train: np.ndarray) -> Size:
        patient, columns = self.sample.patient, self.sample.predictors.shape[1]
        event = self.sample.endpoint.event
        return size_of(event[train], None if patient is None else patient[train], columns)

    @cached_property
    def _coded(self) -> Size:
        return coded_size(self.sample)

    def _identity(self, kind: str, *inputs: Any) -> tuple[str, str, str]:
        """A task's key, kind and code."""
        return f"{self.folder}/{kind}-{digest(self._code[kind], *inputs)}", kind, self._code[kind]

    @cached_property
    def _parts(self) -> list[SearchPart]:
        return search_parts(self.plan, *self.sample.predictors.shape)

    def _searches(self, train: np.ndarray) -> tuple[Task, ...]:
        rows = _hash_arrays(train)
        seconds = search_seconds(self.plan, self._coded.cut_to(len(train)))
        return tuple(
            Task(
                *self._identity("search", rows, part.candidates, part.folds),
                self.plan,
                self._rows,
                seconds / len(self._parts),
                partial(tuple, (part, train)),
            )
            for part in self._parts
        )

    def _refit(
        self,
        fold: Fold,
        plan: ModelPlan,
        rows: Callable[[np.ndarray], np.ndarray],
        label: list[Any],
        shuffles: int = 0,
    ) -> Task:
        def arguments() -> tuple[Any, ...]:
            return self.choice(fold.train).params, (rows(fold.train), rows(fold.test)), shuffles

        kind = "importance" if shuffles else "refit"
        return Task(
            *self._identity(kind, label, _hash_arrays(fold.train, fold.test)),
            plan,
            self._rows,
            refit_seconds(plan, self._coded.cut_to(len(fold.train)))
            + importance_seconds(plan, len(fold.test), self.sample.predictors.shape[1], shuffles),
            arguments,
            self._searches(fold.train),
        )
