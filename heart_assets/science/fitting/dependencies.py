"""The source files and installed distributions that decide each kind of task's results."""

from importlib.metadata import distributions, packages_distributions
from importlib.util import find_spec
from pathlib import Path

from heart_assets.science.fitting.plan import ModelPlan
from heart_assets.science.learners.registry import LEARNERS

SCIENCE = Path(__file__).parent.parent
_SEARCH = (
    *("outcomes/*", "recipes/*", "schemes/splits", "learners/base"),
    *("fitting/guard", "fitting/training", "metrics/scorers", "tuning/search"),
    *("tuning/inner_fold", "tuning/sized", "learners/searches", "statistics/follow_up"),
)
_WORDING = ("words", "terms", "horizons")  # in outcomes/ and recipes/
_REFIT = (*_SEARCH, "fitting/model")  # its settings are the search's choice
TASK_CODE = {
    "search": _SEARCH,
    "refit": _REFIT,
    "importance": (*_REFIT, "fitting/importance"),
    "bootstrap": (*_REFIT, "fitting/resampling"),
    "final": (*_REFIT, "fitting/saving", "fitting/equation", "fitting/summary"),
}


def dependencies(plan: ModelPlan, kind: str = "final") -> tuple[list[Path], list[str]]:
    """The files and the distributions behind one kind of the plan's tasks."""
    own = (plan.entry.implementation.split(".")[0], *plan.entry.modules)
    own += ("hazards", "../statistics/calibration", "../statistics/tally") * plan.by_intervals
    patterns = (*TASK_CODE[kind], *(f"learners/{name}" for name in own))
    found = (file for pattern in patterns for file in sorted(SCIENCE.glob(f"{pattern}.py")))
    files = [file.resolve() for file in found if file.stem not in _WORDING]
    libraries = [_distribution(name) for name in plan.entry.libraries]
    package = plan.learner.split(".")[0]
    if plan.learner not in LEARNERS and package != "sklearn":
        libraries += packages_distributions().get(package, [])
        files += _source_of(plan.learner.rpartition(".")[0])
    return files, sorted({"numpy", "scipy", "scikit-learn", *libraries})


def _distribution(library: str) -> str:
    """XGBoost is installed under either of two names."""
    return f"{library}-cpu" if any(distributions(name=f"{library}-cpu")) else library


def _source_of(module: str) -> list[Path]:
    try:
        spec = find_spec(module)
    except ImportError:
        return []  # `check_plan` explains
    return [Path(spec.origin)] if spec and spec.has_location and spec.origin else []
