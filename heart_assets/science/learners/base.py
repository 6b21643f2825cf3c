"""What every learner does, done the plain way. A subclass adds its library and its shortcuts."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heart_assets.science.cohort import Sample
from heart_assets.science.learners.registry import Settings
from heart_assets.science.metrics.scorers import Response
from heart_assets.science.schemes.splits import inner_splits, rarer_patients
from heart_assets.science.statistics.follow_up import FollowUp

Responses = Iterator[tuple[int, np.ndarray]]  # by position in the list of candidates
CALIBRATION_FOLDS = 5


@dataclass(frozen=True)
class Training:
    """Preprocessed training rows."""

    matrix: np.ndarray
    outcome: np.ndarray
    weight: np.ndarray | None
    patient: np.ndarray | None
    seed: int
    roles: np.ndarray | None = None  # of the matrix's columns, as the recipe gives them
    follow_up: FollowUp | None = None

    @property
    def fit_options(self) -> dict[str, np.ndarray]:
        return {} if self.weight is None else {"sample_weight": self.weight}

    def take(self, rows: np.ndarray) -> "Training":
        weight, patient = (
            None if values is None else values[rows] for values in (self.weight, self.patient)
        )
        matrix, outcome = self.matrix[rows], self.outcome[rows]
        taken = replace(self, matrix=matrix, outcome=outcome, weight=weight, patient=patient)
        return replace(taken, follow_up=self.follow_up and self.follow_up.take(rows))

    def splits(self, most: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Stratified folds of whole patients; fewer than `most` if a class is that rare."""
        rarest = rarer_patients(self.outcome, self.patient)
        sample = Sample(pd.DataFrame(), (), self.outcome, self.patient, self.follow_up)
        return inner_splits(sample, max(2, min(most, rarest)), self.seed)


class Trial(NamedTuple):
    """One inner fold: the rows to fit, the matrix to respond to, and the response wanted."""

    training: Training
    matrix: np.ndarray
    kind: Response


class Learner:
    pickled = True  # a pickle is only good for the library version that wrote it

    def __init__(self, name: str) -> None:
        self.name = name

    def build(self, settings: Settings, seed: int) -> Any:
        """The library's own unfitted estimator: seeded, silent and on one thread."""
        raise NotImplementedError

    def setting_names(self) -> Iterable[str]:
        return self.build({}, 0).get_params()

    def check(self, settings: Settings) -> None:
        """Raises ValueError for an unknown name, or a value that is known to be invalid."""
        known = set(self.setting_names())
        for name in sorted(settings.keys() - known):
            close = get_close_matches(name, known, 1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ValueError(f"{self.name} has no setting {name!r}.{hint}")
        spelt: dict[str, str] = {}
        for name in settings:
            if (first := spelt.setdefault(self.main_name(name), name)) != name:
                raise ValueError(
                    f"{first!r} and {name!r} are one setting of {self.name}. Keep one."
                )
        self.check_values(settings)

    def main_name(self, name: str) -> str:
        """The one name of a setting for which the library has several."""
        return name

    def check_values(self, settings: Settings) -> None:
        estimator = self.build(settings, 0)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()

    def supports_weights(self, settings: Settings) -> bool:
        return True

    def unfitted(self, settings: Settings, training: Training) -> Any:
        return self.build(settings, training.seed)

    def fit(self, settings: Settings, training: Training) -> Any:
        """The fitted estimator; one that gives no risks has its decision values calibrated."""
        estimator = self.unfitted(settings, training)
        if not hasattr(estimator, "predict_proba"):
            estimator = _calibrated(estimator, training)
        return estimator.fit(training.matrix, training.outcome, **training.fit_options)

    def risks(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        return estimator.predict_proba(matrix)[:, 1]

    def horizon_risks(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        """As (causes, rows, horizons). `risks` gives the first cause at the first horizon."""
        return np.asarray(self.risks(estimator, matrix))[None, :, None]

    def learning_curves(self, estimator: Any) -> pd.DataFrame | None:
        return None

    def coefficients(self, estimator: Any) -> tuple[float, np.ndarray]:
        """The intercept and slopes of an additive learner."""
        raise NotImplementedError

    def covariance(self, estimator: Any) -> np.ndarray | None:
        """That of the intercept and slopes, where the learner estimates it."""
        return None

    def sampling(
        self, estimator: Any, settings: Settings, training: Training
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each cause of an additive fit: the intercept and slopes, and their covariance."""
        values = np.append(*self.coefficients(estimator))
        return values[None], np.asarray(self.covariance(estimator))[None]

    def moved_risks(self, estimator: Any, matrix: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """`risks` of a fit with several causes, once `moves` is added to each cause's sum."""
        raise NotImplementedError

    def shap_values(self, estimator: Any, matrix: np.ndarray) -> np.ndarray:
        """The library's own, in log odds: one for each column, and then the baseline."""
        raise NotImplementedError

    def as_plain(self, estimator: Any) -> dict[str, Any]:
        """An additive fit as lists of numbers."""
        return {name: each.tolist() for name, each in vars(estimator).items()}

    def from_plain(self, plain: dict[str, Any]) -> Any:
        raise NotImplementedError

    def by_cause(self, estimator: Any) -> dict[str | None, Any]:
        """An additive fit as one estimator for each of its equations."""
        return {None: estimator}

    def baseline(self, estimator: Any) -> tuple[np.ndarray, np.ndarray] | None:
        """Times, and the cumulative hazard by each, where the slopes are log hazard ratios."""
        return None

    def trend_tests(
        self, settings: Settings, training: Training, spans: list[slice]
    ) -> dict[str, list[tuple[float, int, float]]]:
        """By cause, a test of proportional hazards for each span of columns: χ², df and p."""
        return {}

    def pooled(self, estimators: list[Any]) -> list[Any]:
        """What predicts, from one fit for each imputation. An additive learner makes them one."""
        return estimators

    def dump(self, estimator: Any) -> bytes:
        return pickle.dumps(estimator, protocol=5)

    def load(self, saved: bytes) -> Any:
        return pickle.loads(saved)

    def respond(self, candidates: list[Settings], trial: Trial) -> Responses:
        """Each candidate's response to the trial's matrix, in any order."""
        covered = {}
        for index, settings in enumerate(candidates):
            if self.has_shortcut(settings):
                covered[index] = settings
            else:
                yield index, self.respond_alone(settings, trial)
        if covered:
            yield from self.respond_together(covered, trial)

    def respond_in_turn(self, path: list[Settings], trial: Trial) -> Iterator[np.ndarray]:
        """The responses along a path of a sized search, in order, and no sooner than needed."""
        responses, early = self.respond(path, trial), dict[int, np.ndarray]()
        for index in range(len(path)):
            while index not in early:
                early.update([next(responses)])
            yield early.pop(index)

    def respond_alone(self, settings: Settings, trial: Trial) -> np.ndarray:
        """What scikit-learn's scorers would read from a separate fit."""
        training, matrix, kind = trial
        if kind == "risk":
            return self.risks(self.fit(settings, training), matrix)
        estimator = self.unfitted(settings, training)
        estimator.fit(training.matrix, training.outcome, **training.fit_options)
        if kind == "call":
            return np.ravel(estimator.predict(matrix))
        if hasattr(estimator, "decision_function"):
            return estimator.decision_function(matrix)
        return self.risks(estimator, matrix)

    def has_shortcut(self, settings: Settings) -> bool:
        return False

    def respond_together(self, candidates: dict[int, Settings], trial: Trial) -> Responses:
        """Exactly the responses of `respond_alone`, from shared work."""
        raise NotImplementedError


def group_by(
    candidates: dict[int, Settings], key: Callable[[Settings], Any]
) -> list[dict[int, Settings]]:
    # By repr, since settings may hold lists, and 1 and 1.0 differ as a `max_features`.
    groups: dict[str, dict[int, Settings]] = defaultdict(dict)
    for index, settings in candidates.items():
        groups[repr(key(settings))][index] = settings
    return list(groups.values())


def without(settings: Settings, *names: str) -> Settings:
    return {name: settings[name] for name in sorted(settings) if name not in names}


def is_count(value: Any) -> bool:
    """Whether a number of trees can be read as a prefix: the libraries take 0 for all."""
    return isinstance(value, int) and value > 0


def from_risks(risks: np.ndarray, kind: Response) -> np.ndarray:
    return risks > 0.5 if kind == "call" else risks


def _calibrated(estimator: Any, training: Training) -> Any:
    from sklearn.calibration import CalibratedClassifierCV

    ordinary = training.patient is None and min(np.bincount(training.outcome)) >= CALIBRATION_FOLDS
    folds = CALIBRATION_FOLDS if ordinary else training.splits(CALIBRATION_FOLDS)
    return CalibratedClassifierCV(estimator, cv=folds, ensemble=False)
