"""What each learner declares for a sized search, as plain data. `tuning/sized.py` does the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import log2, sqrt
from typing import Any, NamedTuple

from heart_assets.science.learners.sizing import Settings

Grids = list[dict[str, list[Any]]]
MOST_LANDMARKS = 200


class Size(NamedTuple):
    """Of the training rows, never of the whole cohort."""

    rows: int
    events: int  # patients with the rarer outcome
    columns: int

    def cut_to(self, rows: int) -> "Size":
        """What a random share of the rows would have."""
        return Size(rows, max(1, self.events * rows // self.rows), self.columns)


class Cost(NamedTuple):
    """Prior CPU seconds."""

    inner_fold: float  # for each million coded cells
    refit: float  # likewise
    scoring: float = 0.4  # for each million rows
    any_refit: float = 0.01  # however few the cells
    start: float = 0.1  # of a worker's imports and compiling


@dataclass(frozen=True)
class Search:
    # Candidates that differ only `along` one setting form a path, from its plainest model on.
    grid: Grids = field(default_factory=list)
    along: str = ""  # the setting that changes along a path
    patience: int = 1  # steps without a better score that end a path
    events: int = 400  # inner folds are scored until they have held out this many
    most_rows: int | None = None  # that a candidate is trained on
    lighter: Settings = field(default_factory=dict)  # in the search alone
    tried_as: dict[Any, Any] = field(default_factory=dict)  # likewise, for values along a path
    # Settings that follow the size. It is given the candidate's and the study's, which win.
    settings: Callable[[Size, Settings], Settings] = lambda size, own: {}
    cost: Cost = field(default=Cost(1.0, 0.3))


def _logistic(size: Size, own: Settings) -> Settings:
    return {"max_iter": 5000}


def _svm(size: Size, own: Settings) -> Settings:
    landmarks = min(MOST_LANDMARKS, max(100, 8 * size.columns))
    folds = 5 if size.events < 1000 else 3
    return {"landmarks": landmarks, "calibration_folds": folds, "tol": 0.001}


def _forest(size: Size, own: Settings) -> Settings:
    share = round(max(40 / sqrt(size.rows), 400 / size.events), 3)
    if share > 0.8 or own.get("bootstrap") is False:
        return {"criterion": "entropy", "n_estimators": 200}
    return {"criterion": "entropy", "n_estimators": 120, "bootstrap": True, "max_samples": share}


def _extra_trees(size: Size, own: Settings) -> Settings:
    # Random cuts need more columns to choose from, once there are events enough to choose well.
    wider = {"max_features": round(min(0.4, 2 / sqrt(size.columns)), 3)}
    return _forest(size, own) | (wider if size.events >= 300 else {})


def _gradient_boosting(size: Size, own: Settings) -> Settings:
    binned = own.keys() <= {"n_estimators", "learning_rate", "max_depth", "min_samples_leaf"}
    return {"max_bins": 63} if binned and size.rows > 1000 else {"subsample": 0.8}


def _xgboost(size: Size, own: Settings) -> Settings:
    return {"subsample": 0.8, "colsample_bytree": 0.8, "max_bin": 64, "reg_lambda": 10}


def _lightgbm(size: Size, own: Settings) -> Settings:
    return {"max_bin": 63}


def _catboost(size: Size, own: Settings) -> Settings:
    slower = {"learning_rate": 0.05} if size.events < 300 else {}
    return {"leaf_estimation_iterations": 1, "border_count": 32} | slower


def _network(size: Size, own: Settings) -> Settings:
    # A power of two, so that a study's folds nearly always share one compiled network.
    batch = 2 ** min(9, max(4, round(log2(size.rows / 24))))
    return {
        "batch_size": batch,
        "learning_rate": round(0.001 * sqrt(own.get("batch_size", batch) / 16), 4),
        # Only once the batch has stopped growing does an epoch gain steps.
        "patience": 8 if size.events < 300 else 6 if size.events < 1500 or batch < 512 else 3,
        "initialisations": 5 if size.events < 300 else 3 if size.events < 1500 else 2,
        "start_at_event_rate": True,
    }


ROUNDS = [10, 20, 30, 45, 65, 90, 120, 160, 220, 300, 400, 550, 750, 1000]


def _boosting(
    depth: str, rates: dict[int, float], settings: Callable[[Size, Settings], Settings], cost: Cost
) -> Search:
    def paced(size: Size, own: Settings) -> Settings:
        # With many events each tree is reliable, and longer steps lose nothing.
        pace = 1 if size.events < 1500 else 1.5 if size.events < 5000 else 2
        rate = rates.get(own.get(depth, 0), 0.1)
        return {"learning_rate": round(pace * rate, 3)} | settings(size, own)

    grid: Grids = [{depth: [value], "n_estimators": ROUNDS} for value in rates]
    return Search(
        grid, "n_estimators", patience=2, events=300, most_rows=100_000, settings=paced, cost=cost
    )


LOGISTIC = Search(
    [{"C": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100]}],
    "C",
    patience=2,
    settings=_logistic,
    cost=Cost(0.1, 0.05),
)
CURVES: Grids = [{"curve_penalty": [3000, 300, 30, 3], "penalty": [100, 10, 1]}]
SPLINES = Search(
    [CURVES[0] | {"penalty": [1000, 100, 10, 1]}], "curve_penalty", patience=2, cost=Cost(0.5, 0.2)
)
LASSO: Grids = [{"l1_ratio": [0.9, 0.5], "penalty": [4, 2, 1.4, 1, 0.5, 0.25]}]
# Its strongest penalties may all leave the model empty, so it walks the whole path.
ELASTIC_NET = Search(LASSO, "penalty", patience=6, cost=Cost(0.2, 0.08))
SVM = Search(
    [
        {"kernel": ["linear"], "C": [0.0001, 0.001, 0.01, 0.1, 1]},
        {"kernel": ["rbf"], "gamma": [0.01], "C": [0.1, 1, 10, 100]},
        {"kernel": ["rbf"], "gamma": ["scale"], "C": [0.1, 1, 10, 100]},
    ],
    "C",
    events=200,
    most_rows=4000,
    settings=_svm,
    cost=Cost(1.2, 1.2, scoring=1.0),
)
EXTRA_TREES = Search(
    [{"min_samples_leaf": [27, 9, 3, 1]}],
    "min_samples_leaf",
    events=200,
    lighter={"n_estimators": 30},
    settings=_extra_trees,
    cost=Cost(1.7, 2.8, scoring=4.5, any_refit=0.1),
)
RANDOM_FOREST = replace(
    EXTRA_TREES,
    grid=[{"min_samples_leaf": [14, 5, 2, 1]}],
    # The search's few trees average away less noise, so their best leaves are twice the refit's.
    tried_as={14: 27, 5: 9, 2: 3},
    settings=_forest,
    cost=Cost(2.2, 4.5, scoring=4.0, any_refit=0.12),
)
GRADIENT_BOOSTING = _boosting(
    "max_depth", {1: 0.3, 3: 0.1, 5: 0.1}, _gradient_boosting, Cost(1.1, 0.3, scoring=1.2)
)
XGBOOST = _boosting("max_depth", {1: 0.2, 3: 0.1, 5: 0.1}, _xgboost, Cost(0.7, 0.25))
LIGHTGBM = _boosting(
    "num_leaves", {3: 0.15, 8: 0.1, 24: 0.1}, _lightgbm, Cost(0.4, 0.2, scoring=1.2)
)
CATBOOST = _boosting("depth", {3: 0.15, 6: 0.1}, _catboost, Cost(1.1, 0.35, start=0.4))
NETWORK = Search(settings=_network, cost=Cost(0, 0.35, any_refit=0.08, start=1.2))
