"""Any scikit-learn classifier, named in a study file by its import path."""

from collections.abc import Iterable
from importlib import import_module
from inspect import isclass, signature
from typing import Any

from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import has_fit_parameter

from heart_assets.science.learners.base import Learner
from heart_assets.science.learners.registry import Settings


class UserEstimator(Learner):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        module, _, attribute = name.rpartition(".")
        try:
            self.estimator_class = getattr(import_module(module), attribute)
        except Exception as error:  # a user's module can fail in any way
            raise ValueError(f"cannot import {name}: {error}") from None
        if not (isclass(self.estimator_class) and issubclass(self.estimator_class, BaseEstimator)):
            raise ValueError(f"{name} is not a scikit-learn estimator class")
        self.parameters = signature(self.estimator_class).parameters

    def build(self, settings: Settings, seed: int) -> Any:
        required = {name: value for name, value in settings.items() if name in self.parameters}
        estimator = self.estimator_class(**required)
        known = estimator.get_params(deep=False)
        seeded = {"random_state": seed} if "random_state" in known else {}
        one_thread = {"n_jobs": 1} if "n_jobs" in known else {}
        return estimator.set_params(**seeded | settings | one_thread)

    def setting_names(self) -> Iterable[str]:
        if any(found.kind is found.VAR_KEYWORD for found in self.parameters.values()):
            return super().setting_names()  # inherited settings are not in the signature
        return self.parameters

    def check_values(self, settings: Settings) -> None:
        if not is_classifier(self.build(settings, 0)):
            raise ValueError(f"{self.name} is not a classifier")
        super().check_values(settings)

    def supports_weights(self, settings: Settings) -> bool:
        return has_fit_parameter(self.build(settings, 0), "sample_weight")
