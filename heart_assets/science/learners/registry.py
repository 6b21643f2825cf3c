"""What is known of each learner without importing its library. A new learner is one entry."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from heart_assets.science.learners import searches, words
from heart_assets.science.learners.sizing import KernelSizing, Settings, Sizing, TreeSizing
from heart_assets.science.learners.words import Choices
from heart_assets.science.outcomes.registry import EVERY_KIND, TIMED, UNTIMED

if TYPE_CHECKING:
    from heart_assets.science.learners.base import Learner


@dataclass(frozen=True)
class Entry:
    label: str
    complexity: int  # a rank: the lowest is the easiest to explain and to deploy
    implementation: str  # module.Class, within this package
    cost: Sizing
    grid: list[dict[str, list[Any]]] = field(default_factory=list)
    fixed: Settings = field(default_factory=dict)
    search: searches.Search | None = None  # without one, a sized study searches its grid
    # The sized search's grid for the hazards in intervals, whose events are far rarer.
    interval_grid: list[dict[str, list[Any]]] | None = None
    libraries: tuple[str, ...] = ()  # beyond scikit-learn, NumPy and SciPy
    modules: tuple[str, ...] = ()  # of this package, that the implementation relies on
    size: tuple[str, ...] = ()  # names of the setting whose smaller values come free
    shared: tuple[str, ...] = ()  # other settings whose values are cheaper searched together
    aliases: dict[str, str] = field(default_factory=dict)  # other names of its grid's settings
    outcomes: tuple[str, ...] = EVERY_KIND  # a classifier serves time to event through `hazards`
    recipe: str | None = None  # its own, in place of the study's
    weights: bool | None = True  # whether it takes row weights; None if only its estimator knows
    searches_risks: bool = True  # if not, a search ranks its decision values
    additive: bool = False  # whether its log odds are a sum over the predictors
    drops_predictors: bool = False  # whether its fit can leave some out
    updates_score: bool = False  # whether it needs an existing score, and so is no default
    words: Callable[[Choices], str] = lambda choices: ""  # its clause in the Methods
    sized_note: Callable[[Settings], str | None] = lambda own: None  # on its sized search
    over_time: str | None = None  # the learner that stands in for it in a time-to-event study
    has_shap: bool = False  # whether its library gives SHAP values
    holds_rows: str = ""  # why its fit may hold patients' rows, and so is never released


HAZARDS = "hazards of "
TREES = {"n_estimators": [100, 200, 300]}
BOOSTING = TREES | {"learning_rate": [0.01, 0.05, 0.1]}


def _aliases(**names: str) -> dict[str, str]:
    return {alias: name for name, others in names.items() for alias in others.split()}


def _forest(
    label: str, complexity: int, name: str, per_million: float, search: searches.Search
) -> Entry:
    return Entry(
        label,
        complexity,
        f"forests.{name}",
        TreeSizing(0.002, per_million),
        grid=[TREES | {"max_depth": [3, 5, None], "min_samples_leaf": [1, 5]}],
        search=search,
        interval_grid=[{"min_samples_leaf": [100, 30, 10]}],
        modules=("tree_builder",),
        size=("n_estimators",),
        shared=("max_depth", "min_samples_split", "max_features"),
        words=words.forest,
    )


def _network(number: int, layers: list[int], **settings: Any) -> Entry:
    return Entry(
        f"Network {number} ({'-'.join(map(str, layers))}"
        f"{', batch norm' * ('batch_normalisation' in settings)}"
        f"{', dropout' * ('dropout' in settings)})",
        10 + number,
        "networks.Networks",
        Sizing(0.03, (5.0 if "dropout" in settings else 2.0) * len(layers)),
        fixed={"layers": layers, **settings},
        search=searches.NETWORK,
        libraries=("keras", "jax", "jaxlib"),
        modules=("compiled_network",),
        words=words.network,
    )


def _cox(
    label: str, complexity: int, name: str, search: searches.Search, recipe: str | None
) -> Entry:
    return Entry(
        label,
        complexity,
        f"cox.{name}",
        Sizing(0.003, 0.2),
        grid=search.grid,
        search=search,
        modules=("../statistics/cox",),
        shared=("curve_penalty", "penalty"),
        outcomes=TIMED,
        recipe=recipe,
        weights=False,
        words=words.spline_cox if recipe else words.cox,
        additive=True,
    )


_RIDGE = searches.Search([{"penalty": [300, 100, 30, 10, 3, 1, 0.3]}], "penalty", patience=3)
LEARNERS = {
    "logistic_regression": Entry(
        "Logistic regression",
        1,
        "logistic_regression.Logistic",
        Sizing(0.002, 0.05),
        grid=[{"C": [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100]}],
        fixed={"max_iter": 5000},
        search=searches.LOGISTIC,
        words=words.logistic,
        modules=("../statistics/penalised",),
        outcomes=UNTIMED,
        additive=True,
    ),
    "spline_regression": Entry(
        "Spline regression",
        2,
        "regressions.SplineRegression",
        Sizing(0.001, 0.05),
        grid=searches.CURVES,
        search=searches.SPLINES,
        words=words.splines,
        outcomes=UNTIMED,
        modules=("../statistics/penalised",),
        shared=("curve_penalty", "penalty"),
        recipe="splines",
        additive=True,
    ),
    "elastic_net": Entry(
        "Elastic net",
        3,
        "regressions.ElasticNet",
        Sizing(0.001, 0.03),
        grid=searches.LASSO,
        search=searches.ELASTIC_NET,
        words=words.elastic_net,
        outcomes=UNTIMED,
        modules=("../statistics/penalised",),
        shared=("l1_ratio", "penalty"),
        recipe="standard",
        additive=True,
        drops_predictors=True,
    ),
    "recalibration": Entry(
        "Recalibrated score",
        0,
        "regressions.Recalibration",
        Sizing(0.002, 0.05),
        modules=("../statistics/penalised",),
        outcomes=UNTIMED,
        recipe="score_update",
        additive=True,
        updates_score=True,
        words=words.recalibration,
        over_time="cox_recalibration",
    ),
    "cox_recalibration": Entry(
        "Recalibrated score",
        0,
        "cox.CoxRecalibration",
        Sizing(0.003, 0.2),
        modules=("../statistics/cox",),
        outcomes=TIMED,
        recipe="timed_score_update",
        weights=False,
        additive=True,
        updates_score=True,
        words=words.cox_recalibration,
    ),
    "cox": _cox("Cox regression", 1, "Cox", _RIDGE, None),
    "spline_cox": _cox("Spline Cox regression", 2, "SplineCox", searches.SPLINES, "splines"),
    "svm": Entry(
        "Support vector machine",
        4,
        "svm.SupportVectors",
        KernelSizing(0.001, 3.5),
        grid=[
            {"kernel": ["linear"], "C": [0.01, 0.1, 1, 10]},
            {"kernel": ["rbf"], "C": [0.1, 1, 10, 100], "gamma": ["scale", 0.01, 0.1]},
        ],
        search=searches.SVM,
        words=words.svm,
        sized_note=words.sized_svm_note,
        outcomes=UNTIMED,
        shared=("C",),
        searches_risks=False,  # it has none until the chosen machine is calibrated
        holds_rows="a support vector machine keeps patients' rows, as support vectors or landmarks",
    ),
    "random_forest": _forest("Random forest", 5, "RandomForest", 4.5, searches.RANDOM_FOREST),
    "extra_trees": _forest("Extra trees", 6, "ExtraTrees", 2.5, searches.EXTRA_TREES),
    "gradient_boosting": Entry(
        "Gradient boosting",
        7,
        "gradient_boosting.GradientBoosting",
        TreeSizing(0.004, 6.5),
        grid=[BOOSTING | {"max_depth": [1, 3]}],
        fixed={"subsample": 0.8},
        search=searches.GRADIENT_BOOSTING,
        words=words.boosting,
        modules=("tree_builder",),
        size=("n_estimators",),
        shared=("learning_rate",),
    ),
    "xgboost": Entry(
        "XGBoost",
        8,
        "xgboost.XGBoost",
        Sizing(0.009, 0.5),
        grid=[BOOSTING | {"max_depth": [1, 3]}],
        fixed={"subsample": 0.8, "colsample_bytree": 0.8},
        search=searches.XGBOOST,
        words=words.boosting,
        libraries=("xgboost",),
        has_shap=True,
        size=("n_estimators",),
        shared=("random_state",),
    ),
    "lightgbm": Entry(
        "LightGBM",
        9,
        "lightgbm.LightGBM",
        Sizing(0.008, 0.7),
        grid=[BOOSTING | {"num_leaves": [3, 15]}],
        search=searches.LIGHTGBM,
        words=words.boosting,
        libraries=("lightgbm",),
        has_shap=True,
        size=("n_estimators",),
        aliases=_aliases(
            n_estimators="num_iterations num_iteration n_iter max_iter num_tree num_trees "
            "num_round num_rounds nrounds num_boost_round",
            learning_rate="eta shrinkage_rate",
            num_leaves="num_leaf max_leaves max_leaf max_leaf_nodes",
            max_bin="max_bins",
        ),
    ),
    "catboost": Entry(
        "CatBoost",
        10,
        "catboost.CatBoost",
        Sizing(0.07, 1.8),
        grid=[BOOSTING | {"depth": [3, 5]}],
        fixed={"leaf_estimation_iterations": 10},
        search=searches.CATBOOST,
        words=words.boosting,
        libraries=("catboost",),
        has_shap=True,
        size=("n_estimators", "iterations"),
        aliases=_aliases(
            n_estimators="iterations num_boost_round num_trees",
            learning_rate="eta",
            depth="max_depth",
            border_count="max_bin",
        ),
    ),
    "dl1": _network(1, [32]),
    "dl2": _network(2, [64, 32, 16]),
    "dl3": _network(3, [64, 32], dropout=0.3),
    "dl4": _network(4, [64, 32], dropout=0.3, batch_normalisation=True),
}

# An existing score as a saved model: the update that changes nothing.
UNCHANGED_SCORE = ("recalibration", {"intercept": False, "slope": False})
USER_ESTIMATOR = Entry(
    "",
    20,
    "user_estimator.UserEstimator",
    Sizing(0.02, 3.0),
    weights=None,
    words=words.estimator,
    holds_rows="an estimator of your own may keep patients' rows, and that cannot be ruled out",
)
# CatBoost's class is no scikit-learn estimator, and needs its own learner to be seeded and saved.
_OWN_CATBOOST = replace(
    LEARNERS["catboost"], complexity=USER_ESTIMATOR.complexity, grid=[], fixed={}, search=None
)


def learners_for(outcome: str) -> list[str]:
    """Those that a study fits unless it names others."""
    return [
        name
        for name, entry in LEARNERS.items()
        if outcome in entry.outcomes and not entry.updates_score
    ]


def entry_of(learner: str) -> Entry:
    """`learner` is a name in the registry, or the import path of a user's estimator."""
    if learner in ("catboost.CatBoostClassifier", "catboost.core.CatBoostClassifier"):
        return _OWN_CATBOOST
    return LEARNERS.get(learner, USER_ESTIMATOR)


@cache
def load_learner(learner: str) -> "Learner":
    """Imports the learner's library. After `HAZARDS`, a classifier models time to event."""
    if learner.startswith(HAZARDS):
        classifier = load_learner(learner.removeprefix(HAZARDS))
        return import_module(f"{__package__}.hazards").Hazards(classifier)
    module, name = entry_of(learner).implementation.split(".")
    return getattr(import_module(f"{__package__}.{module}"), name)(learner)
