"""XGBoost. Its search bins the rows once and scores prefixes of the longest model."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from xgboost import Booster, DMatrix, QuantileDMatrix, XGBClassifier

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

SAMPLING = {"subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"}
COVERED = SAMPLING | {
    "n_estimators",
    "learning_rate",
    "max_depth",
    "min_child_weight",
    "max_delta_step",
    "gamma",
    "reg_alpha",
    "reg_lambda",
    "scale_pos_weight",
    "random_state",
}


class _UnnamedBooster(Booster):
    def _assign_dmatrix_features(self, data: object) -> None:
        """Skips comparing column names before each tree, which takes longer than a small tree."""


class XGBoost(Learner):
    pickled = False

    def build(self, settings: Settings, seed: int) -> XGBClassifier:
        return XGBClassifier(**{"random_state": seed} | settings | {"n_jobs": 1, "verbosity": 0})

    def shap_values(self, estimator: XGBClassifier, matrix: np.ndarray) -> np.ndarray:
        rows = DMatrix(matrix, nthread=1)
        return estimator.get_booster().predict(rows, pred_contribs=True).astype(np.float64)

    def dump(self, estimator: XGBClassifier) -> bytes:
        return bytes(estimator.get_booster().save_raw("ubj"))

    def load(self, saved: bytes) -> XGBClassifier:
        estimator = self.build({}, 0)
        estimator.load_model(bytearray(saved))
        estimator.get_booster().set_param({"nthread": 1})
        return estimator

    def has_shortcut(self, settings: Settings) -> bool:
        return settings.keys() <= COVERED and is_count(settings.get("n_estimators", 1))

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        if self.has_shortcut(without(path[0], "max_bin")):
            return self._grown(path, trial, _binned(trial.training, path[0].get("max_bin")))
        return super().respond_in_turn(path, trial)

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        binned = _binned(trial.training, None)
        for group in group_by(candidates, _what_shapes_trees):
            order = sorted(group, key=lambda index: _size(candidates[index]))
            yield from zip(
                order, self._grown([group[at] for at in order], trial, binned), strict=True
            )

    def _grown(self, path: list[Settings], trial: Trial, binned: DMatrix) -> Iterator[np.ndarray]:
        """The responses of one booster, at each of these growing sizes."""
        held_out = DMatrix(trial.matrix, nthread=1)  # the booster keeps its sums so far
        parameters = self.build(path[0], trial.training.seed).get_xgb_params()
        booster = _UnnamedBooster(parameters, [binned, held_out])
        for done, size in pairwise([0, *map(_size, path)]):
            for stage in range(done, size):
                booster.update(binned, stage)
            yield from_risks(booster.predict(held_out, validate_features=False), trial.kind)


def _binned(training: Training, bins: int | None) -> QuantileDMatrix:
    return QuantileDMatrix(
        training.matrix, training.outcome, weight=training.weight, max_bin=bins, nthread=1
    )


def _size(settings: Settings) -> int:
    return XGBClassifier(n_estimators=settings.get("n_estimators")).get_num_boosting_rounds()


def _what_shapes_trees(settings: Settings) -> Settings:
    if all(settings.get(name) in (None, 1) for name in SAMPLING):
        return without(settings, "n_estimators", "random_state")  # nothing is drawn
    return without(settings, "n_estimators")
