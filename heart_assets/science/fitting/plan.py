"""What a study will fit, as plain data. Planning imports no model library."""

import json
import re
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from heart_assets.errors import StudyError
from heart_assets.science.learners.registry import (
    HAZARDS,
    LEARNERS,
    UNCHANGED_SCORE,
    Entry,
    Settings,
    entry_of,
    learners_for,
)
from heart_assets.science.learners.searches import Search
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.outcomes.registry import outcome_of
from heart_assets.science.tuning.candidates import Grids, list_candidates, narrowed
from heart_assets.study import ModelEntry, Study


@dataclass(frozen=True)
class ModelPlan:
    name: str
    learner: str  # a name in the registry, or an estimator's import path
    tuning: str
    fixed: Settings
    candidates: list[Settings]  # each is laid over `fixed`
    grid: Grids
    select_by: str
    class_weights: str
    scaling: str  # the recipe's name
    inner_folds: int
    seed: int
    missing_data: str = "simple"
    score: str | None = None  # the existing score that it updates
    horizons: list[float] = field(default_factory=list)  # of a time-to-event model

    @property
    def by_intervals(self) -> bool:
        """Whether it is a classifier that learns the hazard in each interval of follow-up."""
        return bool(self.horizons) and not self.entry.additive

    @property
    def engine(self) -> str:
        """What `load_learner` is asked for."""
        return HAZARDS * self.by_intervals + self.learner

    @property
    def label(self) -> str:
        builtin = LEARNERS.get(self.name)
        own = builtin and self.learner in (self.name, builtin.over_time)
        return self.entry.label if own else self.name

    @property
    def entry(self) -> Entry:
        return entry_of(self.learner)

    @property
    def complexity(self) -> int:
        return self.entry.complexity

    @property
    def sized(self) -> Search | None:
        return self.entry.search if self.tuning == "sized" else None

    @property
    def searches(self) -> bool:
        return len(self.candidates) > 1


def plan_models(study: Study) -> list[ModelPlan]:
    entries = study.models.entries
    names = study.models.names
    names = learners_for(outcome_of(study).kind) if names is None else names
    for name in entries:
        if name not in names:
            raise _error(study, "models", name, f"add {name!r} to models.names, or remove it.")
    for name in names:
        if [other.lower() for other in names].count(name.lower()) > 1:
            raise _error(study, "models", "names", f"{name!r} is listed twice.")
        if name.lower() in map(str.lower, study.scores):
            raise _error(study, "scores", name, f"{name!r} is also a model's name. Rename one.")
    plans = [_model_plan(study, name, entries.get(name, ModelEntry())) for name in names]
    for plan in plans:
        if (kind := outcome_of(study).kind) not in plan.entry.outcomes:
            problem = "cannot model time to event" if study.data.time else "needs data.time"
            choices = f"Choose from {', '.join(learners_for(kind))}."
            raise _error(study, "models", "names", f"{plan.learner} {problem}. {choices}")
    return [replace(plan, horizons=study.data.horizon) for plan in plans]


def _model_plan(study: Study, name: str, entry: ModelEntry) -> ModelPlan:
    stand_in = entry_of(_learner(study, name, entry)).over_time
    if stand_in and study.data.horizon:
        entry = entry.model_copy(update={"learner": stand_in})
    return _plan(study, name, entry)


def plan_scores(study: Study) -> list[ModelPlan]:
    """Each of `[scores]` as a final model that estimates nothing, for `heart predict`."""
    learner, fixed = UNCHANGED_SCORE
    entries = {name: ModelEntry(learner=learner, fixed=fixed, score=name) for name in study.scores}
    return [replace(_plan(study, *item), missing_data="simple") for item in entries.items()]


def for_cohort(plan: ModelPlan, rows: int) -> ModelPlan:
    """The plan for a cohort of this size, the same in all its folds."""
    if plan.sized:
        return plan  # it follows each fold's training rows instead
    return replace(plan, fixed=plan.entry.cost.settings_for(rows) | plan.fixed)


def plan_note(plan: ModelPlan) -> str | None:
    """What the Methods must say of this model alone."""
    if plan.sized:
        return plan.entry.sized_note(plan.fixed)
    return plan.entry.cost.note(plan.fixed)


def _plan(study: Study, name: str, entry: ModelEntry) -> ModelPlan:
    learner, table = _learner(study, name, entry), f"models.{name}"
    builtin, own = entry_of(learner), entry.fixed or {}
    sized = builtin.search if study.models.tuning == "sized" and not entry.grid else None
    tuning = entry.tuning or (
        "sized" if sized else "grid" if entry.grid or builtin.grid else "fixed"
    )
    if tuning == "sized":
        if entry.grid or not builtin.search:
            problem = "takes no grid of your own" if entry.grid else f"does not cover {learner}"
            raise _error(study, table, "tuning", f'a sized search {problem}. Use "grid".')
        # A network's fixed settings are its architecture; another learner's belong to its grid.
        fixed = {} if builtin.grid else builtin.fixed
        timed = builtin.interval_grid if study.data.horizon else None
        builtin = replace(builtin, grid=timed or builtin.search.grid, fixed=fixed)
    searches = tuning in ("grid", "random") or (tuning == "sized" and bool(builtin.grid))
    if entry.grid and not searches:
        raise _error(study, table, "grid", f'tuning = "{tuning}" searches no grid.')
    if searches and not (entry.grid or builtin.grid):
        raise _error(study, table, "grid", f'tuning = "{tuning}" needs a grid.')
    for setting in sorted(own.keys() & {key for part in entry.grid or [] for key in part}):
        raise _error(study, table, "fixed", f"{setting!r} is in the grid too.")

    settled = {builtin.aliases.get(name, name) for name in own}
    grid = (entry.grid or narrowed(builtin.grid, settled)) if searches else []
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
    if METRICS[select_by].reads == "risk" and not builtin.searches_risks:
        select_by = "roc_auc"
    try:
        draws = entry.draws if tuning == "random" else None
        candidates = list_candidates(grid, draws, study.validation.seed)
    except ValueError as error:
        raise _error(study, table, "grid", str(error)) from None
    return ModelPlan(
        name=name,
        learner=learner,
        tuning=tuning,
        fixed=fixed | own,
        candidates=candidates,
        grid=grid,
        select_by=select_by,
        class_weights=study.models.class_weights,
        scaling=builtin.recipe or study.models.scaling,
        inner_folds=study.validation.inner_folds,
        seed=study.validation.seed,
        missing_data=study.models.missing_data,
        score=_score(study, table, entry, builtin),
    )


def _score(study: Study, table: str, entry: ModelEntry, builtin: Entry) -> str | None:
    scores = [*study.scores, *study.data.comparators]
    if not builtin.updates_score:
        if entry.score is not None:
            raise _error(study, table, "score", 'only learner = "recalibration" takes a score.')
        return None
    if entry.score is None and len(scores) == 1:
        return scores[0]
    if entry.score not in scores:
        advice = f"Choose from {', '.join(scores)}." if scores else "Add a [scores.NAME] table."
        raise _error(study, table, "score", f"name the existing score to update. {advice}")
    return entry.score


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


def _error(study: Study, section: str, key: str, message: str) -> StudyError:
    return StudyError(f"{study.locate(section, key)}: {section}.{key}: {message}")
