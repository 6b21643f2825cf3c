"""LightGBM. Its search scores prefixes of the longest model."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from lightgbm import Booster, Dataset, LGBMClassifier
from lightgbm.basic import _ConfigAliases
from scipy.special import expit

from heart_assets.science.learners.base import (
    Learner,
    Responses,
    Training,
    Trial,
    from_risks,
    group_by,
    is_count,
    without,
)
from heart_assets.science.learners.registry import Settings

# Left alone, LightGBM picks its histogram layout by timing both in every fit.
REPEATABLE: Settings = {"n_jobs": 1, "verbose": -1, "force_row_wise": True}
# The estimator passes on its own defaults too, and they can silently outrank an alias.
_PASSED = {*LGBMClassifier().get_params(), *REPEATABLE}
MAIN_NAMES = {
    alias: min(_PASSED.intersection(aliases), default=main)
    for main, aliases in _ConfigAliases._get_all_param_aliases().items()
    for alias in aliases
}
BINNING = ("min_child_samples", "max_bin", "random_state")
COVERED = {
    *BINNING,
    "n_estimators",
    "learning_rate",
    "num_leaves",
    "max_depth",
    "min_child_weight",
    "min_split_gain",
    "subsample",
    "subsample_freq",
    "colsample_bytree",
    "reg_alpha",
    "reg_lambda",
}


class LightGBM(Learner):
    pickled = False

    def build(self, settings: Settings, seed: int) -> LGBMClassifier:
        seeded: Settings = {"random_state": seed}
        named = {self.main_name(name): value for name, value in settings.items()}
        return LGBMClassifier(**seeded | named | REPEATABLE)

    def main_name(self, name: str) -> str:
        return MAIN_NAMES.get(name, name)

    def setting_names(self) -> Iterable[str]:
        return {*super().setting_names(), *MAIN_NAMES}

    def fit(self, settings: Settings, training: Training) -> Booster:
        return super().fit(settings, training).booster_

    def risks(self, estimator: Booster | LGBMClassifier, matrix: np.ndarray) -> np.ndarray:
        booster = estimator if isinstance(estimator, Booster) else estimator.booster_
        return np.asarray(booster.predict(matrix, num_threads=1))

    def shap_values(self, estimator: Booster, matrix: np.ndarray) -> np.ndarray:
        return np.asarray(estimator.predict(matrix, pred_contrib=True, num_threads=1))

    def dump(self, estimator: Booster) -> bytes:
        return estimator.model_to_string().encode()

    def load(self, saved: bytes) -> Booster:
        return Booster(model_str=saved.decode())

    def has_shortcut(self, settings: Settings) -> bool:
        return settings.keys() <= COVERED and is_count(settings.get("n_estimators", 1))

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        if not (self.has_shortcut(path[0]) and "n_estimators" in path[0]):
            yield from super().respond_in_turn(path, trial)
            return
        training, log_odds = trial.training, np.zeros(len(trial.matrix))
        options = _options(path[0], training.seed)
        binned = Dataset(training.matrix, training.outcome, weight=training.weight, params=options)
        booster = Booster(options, binned)
        for done, size in pairwise([0, *(step["n_estimators"] for step in path)]):
            before = booster.current_iteration()  # it adds no tree where it finds no split
            for _ in range(done, size):
                booster.update()
            if booster.current_iteration() > before:
                log_odds += booster.predict(trial.matrix, before, raw_score=True, num_threads=1)
            yield expit(log_odds)

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        training, matrix, kind = trial
        for alike in group_by(candidates, lambda settings: [settings.get(n) for n in BINNING]):
            binned = None
            for group in group_by(alike, lambda settings: without(settings, "n_estimators")):
                options = _options(next(iter(group.values())), training.seed)
                if binned is None:
                    binned = Dataset(
                        training.matrix, training.outcome, weight=training.weight, params=options
                    )
                booster = Booster(options, binned)
                sizes = {
                    index: self.build(settings, training.seed).n_estimators
                    for index, settings in group.items()
                }
                for _ in range(max(sizes.values())):
                    booster.update()
                for index, size in sizes.items():
                    values = booster.predict(
                        matrix, num_iteration=size, raw_score=kind == "ranking", num_threads=1
                    )
                    yield index, from_risks(np.asarray(values), kind)


def _options(settings: Settings, seed: int) -> Settings:
    """What the estimator would pass to its booster."""
    given = {"objective": "binary", "random_state": seed} | without(settings, "n_estimators")
    return given | REPEATABLE | {"metric": "None"}
