"""The support vector machine, exact or with an approximated kernel."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from heart_assets.science.learners.base import (
    Learner,
    Training,
    Trial,
    without,
)
from heart_assets.science.learners.registry import Settings

OWN = ("landmarks", "calibration_folds")


class SupportVectors(Learner):
    """With the setting `landmarks`, a linear machine on that many Nystroem features."""

    def build(self, settings: Settings, seed: int) -> SVC:
        return SVC(**{"random_state": seed} | without(settings, *OWN))

    def setting_names(self) -> Iterable[str]:
        return [*super().setting_names(), *OWN]

    def unfitted(self, settings: Settings, training: Training) -> SVC | LinearSVC:
        exact = self.build(settings, training.seed)
        if not settings.get("landmarks"):
            return exact
        tolerance = settings.get("tol", 1e-4)
        return LinearSVC(C=exact.C, class_weight=exact.class_weight, dual=False, tol=tolerance)

    def fit(self, settings: Settings, training: Training) -> Any:
        features = self._features(settings, training)
        if features is None:
            return self._calibrated(settings, training)
        mapped = replace(training, matrix=features.transform(training.matrix))
        return make_pipeline(features, self._calibrated(settings, mapped))

    def _calibrated(self, settings: Settings, training: Training) -> Any:
        if "calibration_folds" not in settings:
            return super().fit(settings, training)
        folds = training.splits(settings["calibration_folds"])
        model = CalibratedClassifierCV(self.unfitted(settings, training), cv=folds, ensemble=False)
        return model.fit(training.matrix, training.outcome, **training.fit_options)

    def respond_alone(self, settings: Settings, trial: Trial) -> np.ndarray:
        return next(self.respond_in_turn([settings], trial))

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        training, matrix, kind = trial
        if features := self._features(path[0], training):
            mapped = replace(training, matrix=features.transform(training.matrix))
            trial = Trial(mapped, features.transform(matrix), kind)
        for settings in path:
            yield super().respond_alone(settings, trial)

    def _features(self, settings: Settings, training: Training) -> Nystroem | None:
        exact, matrix = self.build(settings, training.seed), training.matrix
        if not settings.get("landmarks") or exact.kernel == "linear":
            return None
        gamma = exact.gamma
        if isinstance(gamma, str):
            spread = matrix.var() if gamma == "scale" else 1.0
            gamma = 1 / (matrix.shape[1] * (spread or 1.0))
        return Nystroem(
            exact.kernel,
            gamma=gamma,
            degree=exact.degree,
            coef0=exact.coef0,
            n_components=min(settings["landmarks"], len(matrix)),
            random_state=exact.random_state,
        ).fit(matrix)
