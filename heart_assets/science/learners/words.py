"""What the Methods say of each learner. Each clause completes "For this model, ..."."""

from typing import Any, NamedTuple

from heart_assets.science.learners.searches import MOST_LANDMARKS, Grids
from heart_assets.science.learners.sizing import Settings

_STOPPING = {"n_iter_no_change", "early_stopping_round", "early_stopping_rounds", "od_wait"}
_WEIGHTING = ("class_weight", "class_weights", "scale_pos_weight", "is_unbalance")


class Choices(NamedTuple):
    """The settings that a model's fits could have had."""

    learner: str
    fixed: Settings
    grid: Grids
    sized: bool
    size: tuple[str, ...]  # names of the setting that counts its trees

    def of(self, name: str, default: Any = None) -> list[Any]:
        fallback = [self.fixed.get(name, default)]
        return [value for part in self.grid or [{}] for value in part.get(name, fallback)]

    @property
    def names(self) -> set[str]:
        return set(self.fixed).union(*self.grid)

    @property
    def weights_classes(self) -> bool:
        return any(any(self.of(name)) for name in self.names if name.endswith(_WEIGHTING))


def _penalised(kinds: list[str]) -> str:
    return f"the coefficients had {' or '.join(dict.fromkeys(kinds))}"


def _penalty(lasso_share: float | None) -> str:
    if lasso_share is None:
        return "no penalty"
    kinds = {0.0: "a ridge (L2) penalty", 1.0: "a lasso (L1) penalty"}
    return kinds.get(lasso_share, "an elastic-net penalty (lasso and ridge)")


def logistic(choices: Choices) -> str:
    named = {None: None, "l2": 0, "l1": 1}
    return _penalised(
        [
            _penalty(None if strength == float("inf") else named.get(name, share or 0))
            for strength in choices.of("C", 1)
            for name in choices.of("penalty", "by l1_ratio")
            for share in choices.of("l1_ratio")
        ]
    )


def elastic_net(choices: Choices) -> str:
    strengths, shares = choices.of("penalty", 1), choices.of("l1_ratio", 0.9)
    return _penalised([_penalty(share if any(strengths) else None) for share in shares])


def _ridge(choices: Choices) -> str:
    return _penalty(0 if any(choices.of("penalty", 1)) else None)


def splines(choices: Choices) -> str:
    curved = "one of their own" if any(choices.of("penalty", 1)) else _penalty(0)
    curved = curved if any(choices.of("curve_penalty", 1)) else "none"
    return f"the linear terms had {_ridge(choices)} and the non-linear terms {curved}"


def cox(choices: Choices) -> str:
    return f"{_penalised([_ridge(choices)])}, and ties were handled by Efron’s method"


def spline_cox(choices: Choices) -> str:
    return f"{splines(choices)}, and ties were handled by Efron’s method"


def recalibration(choices: Choices) -> str:
    parts = [part for part in ("intercept", "slope") if any(choices.of(part, True))]
    if not parts:
        return "the score’s intercept and slope were left as they are"
    return f"the score was given a new {' and '.join(parts)} by logistic regression"


def svm(choices: Choices) -> str:
    return (
        "decision values were calibrated to risks by Platt’s sigmoid, fitted by cross-validation "
        "within the training set"
    )


def sized_svm_note(own: Settings) -> str | None:
    if not (landmarks := own.get("landmarks", MOST_LANDMARKS)):
        return None
    return (
        "A linear machine with squared hinge loss, for which any other kernel was approximated "
        f"(Nystroem, at most {landmarks} landmarks). Candidates were compared by their decision "
        "values, on a sample if the training set was large."
    )


def forest(choices: Choices) -> str:
    return "the trees’ predictions were averaged, with no further calibration"


def boosting(choices: Choices) -> str:
    if choices.names & _STOPPING:
        return "boosting followed the early-stopping rule in the model’s own settings"
    if not any(len(set(choices.of(name))) > 1 for name in choices.size):
        return "the number of trees was fixed, with no early stopping"
    if choices.sized:
        return "trees were added until the log loss in the inner folds stopped falling"
    return "the number of trees was among the settings searched, with no early stopping"


def network(choices: Choices) -> str:
    starts = choices.of("initialisations", "several" if choices.sized else 5)
    averaged = f", and the predictions of {' or '.join(map(str, dict.fromkeys(starts)))} "
    return (
        "the numbers in the name are the hidden layers’ units, and "
        f"training by Adam ran for at most {max(choices.of('epochs', 200))} epochs, with early "
        "stopping on the loss in a fifth of the training patients"
        + f"{averaged}random initialisations were averaged"
        * (set(starts) != {1})
    )


def estimator(choices: Choices) -> str:
    return f"the estimator was {choices.learner}"


def cox_recalibration(choices: Choices) -> str:
    return (
        "the baseline hazard and the score’s slope were estimated again, and any further "
        f"predictor had {_ridge(choices)}"
    )
