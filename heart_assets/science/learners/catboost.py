"""CatBoost. Its search scores prefixes of the longest model."""

from collections.abc import Iterable, Iterator
from inspect import signature

import numpy as np
from catboost import CatBoostClassifier, Pool
from catboost.core import _process_synonyms_groups
from scipy.special import expit

from heart_assets.science.learners.base import (
    Learner,
    Responses,
    Trial,
    group_by,
    is_count,
    without,
)
from heart_assets.science.learners.registry import Settings

SIZES = ("n_estimators", "iterations")
NOISY = ("verbose", "silent", "logging_level", "verbose_eval")
_QUIET = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}
COVERED = {
    *SIZES,
    "learning_rate",
    "depth",
    "max_depth",
    "l2_leaf_reg",
    "leaf_estimation_iterations",
    "random_strength",
    "subsample",
    "random_state",
    "random_seed",
}
SHORT_MODEL = 200  # below this many trees, CatBoost changes its default leaf estimation


class CatBoost(Learner):
    pickled = False

    def build(self, settings: Settings, seed: int) -> CatBoostClassifier:
        seeded = {} if "random_seed" in settings else {"random_state": seed}
        return CatBoostClassifier(**seeded | without(settings, *NOISY) | _QUIET)

    def setting_names(self) -> Iterable[str]:
        return signature(CatBoostClassifier).parameters

    def main_name(self, name: str) -> str:
        named = {name: True}
        _process_synonyms_groups(named)
        return next(iter(named))

    def risks(self, estimator: CatBoostClassifier, matrix: np.ndarray) -> np.ndarray:
        return estimator.predict_proba(_pool(matrix), thread_count=1)[:, 1]

    def shap_values(self, estimator: CatBoostClassifier, matrix: np.ndarray) -> np.ndarray:
        return estimator.get_feature_importance(_pool(matrix), type="ShapValues", thread_count=1)

    def dump(self, estimator: CatBoostClassifier) -> bytes:
        return bytes(estimator._serialize_model())

    def load(self, saved: bytes) -> CatBoostClassifier:
        return CatBoostClassifier().load_model(blob=saved)

    def has_shortcut(self, settings: Settings) -> bool:
        # With no learning rate given, CatBoost derives one from the number of trees.
        return (
            settings.keys() <= COVERED
            and settings.get("learning_rate") is not None
            and [is_count(settings[name]) for name in SIZES if name in settings] == [True]
        )

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        """Each step boosts on from the last one's log odds, with random draws of its own."""
        if not self.has_shortcut(without(path[0], "border_count")):
            yield from super().respond_in_turn(path, trial)
            return
        training = trial.training
        pool = _pool(training.matrix, label=training.outcome, weight=training.weight)
        pool.quantize(border_count=path[0].get("border_count"))
        rows = len(training.outcome)
        everyone = _pool(np.vstack([training.matrix, trial.matrix]))
        log_odds, done = np.zeros(everyone.num_row()), 0
        for settings in path:
            step = without(settings, *SIZES, "border_count") | {
                "iterations": _size(settings) - done
            }
            pool.set_baseline(log_odds[:rows])
            model = self.build(step, training.seed + done).fit(pool)
            log_odds += model.predict(everyone, "RawFormulaVal", thread_count=1)
            done = _size(settings)
            yield expit(log_odds[rows:])

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        training, matrix, kind = trial
        pool = _pool(training.matrix, label=training.outcome, weight=training.weight)
        held_out = _pool(matrix)
        for group in group_by(candidates, _what_shapes_trees):
            longest = max(group.values(), key=_size)
            model = self.build(longest, training.seed).fit(pool)
            for index, settings in group.items():
                options = {"ntree_end": _size(settings), "thread_count": 1}
                if kind == "call":
                    yield index, model.predict(held_out, **options)
                else:
                    yield index, model.predict_proba(held_out, **options)[:, 1]


def _pool(matrix: np.ndarray, **columns: np.ndarray | None) -> Pool:
    # CatBoost takes float32 columns as they are, and anything else value by value.
    return Pool(np.asfortranarray(matrix, dtype=np.float32), thread_count=1, **columns)


def _size(settings: Settings) -> int:
    return next(settings[name] for name in SIZES if name in settings)


def _what_shapes_trees(settings: Settings) -> tuple[Settings, bool]:
    by_default = settings.get("leaf_estimation_iterations") is None
    return without(settings, *SIZES), by_default and _size(settings) < SHORT_MODEL
