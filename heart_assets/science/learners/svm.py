"""The support vector machine, exact or with an approximated kernel."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from heart_assets.science.learners.base import (
    Learner,
    Responses,
    Training,
    Trial,
    group_by,
    without,
)
from heart_assets.science.learners.registry import Settings


class SupportVectors(Learner):
    """With the setting `landmarks`, a linear machine on that many Nystroem features."""

    def build(self, settings: Settings, seed: int) -> SVC:
        return SVC(**{"random_state": seed} | without(settings, "landmarks"))

    def setting_names(self) -> Iterable[str]:
        return [*super().setting_names(), "landmarks"]

    def unfitted(self, settings: Settings, training: Training) -> SVC | LinearSVC:
        exact = self.build(settings, training.seed)
        if not settings.get("landmarks"):
            return exact
        return LinearSVC(C=exact.C, class_weight=exact.class_weight, dual=False)

    def fit(self, settings: Settings, training: Training) -> Any:
        features = self._features(settings, training)
        if features is None:
            return super().fit(settings, training)
        mapped = replace(training, matrix=features.transform(training.matrix))
        return make_pipeline(features, super().fit(settings, mapped))

    def has_shortcut(self, settings: Settings) -> bool:
        return bool(settings.get("landmarks"))

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        for group in group_by(candidates, lambda settings: without(settings, "C")):
            yield from zip(group, self.respond_in_turn(list(group.values()), trial), strict=True)

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        training, matrix, kind = trial
        if features := self._features(path[0], training):
            mapped = replace(training, matrix=features.transform(training.matrix))
            trial = Trial(mapped, features.transform(matrix), kind)
        for settings in path:
            yield self.respond_alone(settings, trial)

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
