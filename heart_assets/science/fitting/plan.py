"""What a study will fit, as plain data. Planning imports no model library."""

import json
import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib.metadata import distributions, packages_distributions
from importlib.util import find_spec
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from heart_assets.errors import StudyError
from heart_assets.science.learners import registry
from heart_assets.science.learners.registry import LEARNERS, Settings, entry_of, load_learner
from heart_assets.study import ModelEntry, Study

Grid = list[dict[str, list[Any]]]
MAX_CANDIDATES = 100_000
EXACT_KERNEL_ROWS = 5_000
LANDMARKS = 200
SHARED_CODE = ("guard", "importance", "model", "preprocessing", "scoring", "search")


@dataclass(frozen=True)
class ModelPlan:
    name: str
    learner: str  # a name in the registry, or an estimator's import path
    tuning: str
    fixed: Settings
    candidates: list[Settings]  # each is laid over `fixed`
    grid: Grid
    select_by: str
    class_weights: str
    scaling: str
    inner_folds: int
    seed: int

    @property
    def label(self) -> str:
        return LEARNERS[self.name].label if self.name == self.learner else self.name

    @property
    def complexity(self) -> int:
        return entry_of(self.learner).complexity

    @property
    def searches(self) -> bool:
        return len(self.candidates) > 1


def plan_models(study: Study) -> list[ModelPlan]:
    entries = study.models.entries
    names = study.models.names or list(LEARNERS)
    for name in entries:
        if name not in names:
            raise _error(study, "models", name, f"add {name!r} to models.names, or remove it.")
    for name in names:
        if [other.lower() for other in names].count(name.lower()) > 1:
            raise _error(study, "models", "names", f"{name!r} is listed twice.")
    return [_plan(study, name, entries.get(name, ModelEntry())) for name in names]


def for_cohort(plan: ModelPlan, rows: int) -> ModelPlan:
    """The plan for a cohort of this size, the same in all its folds."""
    if plan.learner == "svm" and rows > EXACT_KERNEL_ROWS:
        return replace(plan, fixed={"landmarks": LANDMARKS} | plan.fixed)
    return plan


def plan_note(plan: ModelPlan) -> str | None:
    if plan.learner == "svm" and plan.fixed.get("landmarks"):
        return (
            f"Fitted with a kernel approximation (Nystroem, {plan.fixed['landmarks']} landmarks, "
            "then a linear machine with squared hinge loss), which replaces the exact kernel "
            f"above {EXACT_KERNEL_ROWS:,} rows."
        )
    return None


def check_plan(plan: ModelPlan) -> None:
    """Refuses settings that the library would. Imports it only for settings of the user's own."""
    builtin = LEARNERS.get(plan.learner)
    if builtin and (plan.grid, plan.fixed) == (builtin.grid, builtin.fixed):
        return
    key = "" if builtin else ".estimator"
    try:
        learner = load_learner(plan.learner)
        key = ""
        for candidate in _showing_every_value(plan.candidates):
            learner.check(plan.fixed | candidate)
    except (ValueError, TypeError) as error:
        raise StudyError(f"models.{plan.name}{key}: {error}") from None
    if plan.class_weights == "balanced" and not supports_weights(plan):
        raise StudyError(
            f"models.{plan.name}: {plan.learner} takes no sample weights, which "
            'models.class_weights = "balanced" needs.'
        )


def supports_weights(plan: ModelPlan) -> bool:
    return plan.learner in LEARNERS or load_learner(plan.learner).supports_weights(
        plan.fixed | plan.candidates[0]
    )


def dependencies(plan: ModelPlan) -> tuple[list[Path], list[str]]:
    """The source files and the installed distributions that decide this plan's results."""
    entry, learners = entry_of(plan.learner), Path(registry.__file__).parent
    modules = ("base", entry.implementation.split(".")[0], *entry.modules)
    files = [
        learners.parent / "resampling.py",
        *(Path(__file__).with_name(f"{name}.py") for name in SHARED_CODE),
        *(learners / f"{name}.py" for name in modules),
    ]
    libraries = [_distribution(name) for name in entry.libraries]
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


def _plan(study: Study, name: str, entry: ModelEntry) -> ModelPlan:
    learner, table = _learner(study, name, entry), f"models.{name}"
    builtin, own = entry_of(learner), entry.fixed or {}
    tuning = entry.tuning or ("grid" if entry.grid or builtin.grid else "fixed")
    searches = tuning in ("grid", "random")
    if entry.grid and not searches:
        raise _error(study, table, "grid", f'tuning = "{tuning}" searches no grid.')
    if searches and not (entry.grid or builtin.grid):
        raise _error(study, table, "grid", f'tuning = "{tuning}" needs a grid.')
    for setting in sorted(own.keys() & {key for part in entry.grid or [] for key in part}):
        raise _error(study, table, "fixed", f"{setting!r} is in the grid too.")

    grid = (entry.grid or _narrowed(builtin.grid, own)) if searches else []
    # A variant with its own grid, or with none, starts from the library's defaults.
    # A network has no such defaults: its fixed settings are its architecture.
    inherits = not builtin.grid or (searches and not (entry.learner and entry.grid))
    searched = set.intersection(*map(set, grid)) if grid else set()
    fixed = {key: value for key, value in builtin.fixed.items() if inherits and key not in searched}
    for key, value in (("fixed", own), ("grid", grid)):
        try:
            json.dumps(value)
        except TypeError:
            raise _error(study, table, key, "a setting cannot be a date or a time.") from None

    select_by = study.models.select_by
    if learner == "svm" and select_by != "accuracy":
        select_by = "roc_auc"  # it has no risks until the chosen machine is calibrated
    return ModelPlan(
        name=name,
        learner=learner,
        tuning=tuning,
        fixed=fixed | own,
        candidates=_candidates(study, table, grid, entry.draws if tuning == "random" else None),
        grid=grid,
        select_by=select_by,
        class_weights=study.models.class_weights,
        scaling=study.models.scaling,
        inner_folds=study.validation.inner_folds,
        seed=study.validation.seed,
    )


def _learner(study: Study, name: str, entry: ModelEntry) -> str:
    table = f"models.{name}"
    if entry.estimator is not None:
        if entry.learner is not None:
            raise _error(study, table, "estimator", "give `learner` or `estimator`, not both.")
        if not re.fullmatch(r"\w+(\.\w+)+", entry.estimator):
            example = "sklearn.naive_bayes.GaussianNB"
            raise _error(study, table, "estimator", f'give a full import path, like "{example}".')
        return entry.estimator
    learner = entry.learner or name
    if learner not in LEARNERS:
        close = get_close_matches(learner, LEARNERS, 1)
        raise _error(
            study,
            *((table, "learner") if entry.learner else ("models", "names")),
            f"unknown model {learner!r}. "
            + (f"Did you mean {close[0]!r}? " if close else "")
            + f"Choose from {', '.join(LEARNERS)}, or give [{table}] a `learner` or `estimator`.",
        )
    return learner


def _narrowed(grid: Grid, fixed: Settings) -> Grid:
    """A built-in grid without the settings that the study fixes."""
    parts = [{key: part[key] for key in part if key not in fixed} for part in grid]
    return [part for index, part in enumerate(parts) if part not in parts[:index]]


def _candidates(study: Study, table: str, grid: Grid, draws: int | None) -> list[Settings]:
    size = sum(prod(map(len, part.values())) for part in grid)
    if min(size, draws or size) > MAX_CANDIDATES:
        raise _error(
            study,
            table,
            "grid",
            f"{size:,} candidates are over the limit of {MAX_CANDIDATES:,}. "
            'Shrink the grid, or draw fewer with tuning = "random".',
        )
    if draws:
        from sklearn.model_selection import ParameterSampler

        return list(ParameterSampler(grid, min(draws, size), random_state=study.validation.seed))
    # ParameterGrid's order, without the second that scikit-learn takes to import.
    return [
        dict(zip(sorted(part), values, strict=True))
        for part in grid or [{}]
        for values in product(*(part[key] for key in sorted(part)))
    ]


def _showing_every_value(candidates: list[Settings]) -> list[Settings]:
    first = {repr(item): found for found in reversed(candidates) for item in found.items()}
    return list(first.values()) or candidates[:1]


def _error(study: Study, section: str, key: str, message: str) -> StudyError:
    return StudyError(f"{study.locate(section, key)}: {section}.{key}: {message}")
