"""The Methods' sentences on the models that were fitted. Each learner and recipe gives its own."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import pandas as pd

from heart_assets.reading.cells import is_number
from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.wording import in_sentence, listed
from heart_assets.science.fitting.plan import ModelPlan, plan_models
from heart_assets.science.learners.words import Choices
from heart_assets.science.metrics.registry import METRICS
from heart_assets.science.outcomes.words import BY_INTERVALS, fitting_words
from heart_assets.science.recipes.words import RECIPE_WORDS, TREATMENT_WORDS, Predictors
from heart_assets.study import ModelEntry


def fitted_plans(results: Results) -> list[ModelPlan]:
    """Those of the models that have results, which after `--models` may be only some."""
    shown = {model.model for model in results.ranking}
    return [plan for plan in plan_models(results.study) if plan.name in shown]


def choices_of(plan: ModelPlan) -> Choices:
    return Choices(plan.learner, plan.fixed, plan.grid, bool(plan.sized), plan.entry.size)


def _for_each(plans: list[ModelPlan], clause: Callable[[ModelPlan], str]) -> Iterator[str]:
    """One sentence for the models that share a clause. It names them unless it is true of all."""
    sharing = defaultdict(list)
    for plan in plans:
        sharing[clause(plan)].append(in_sentence(plan.label))
    for text, names in sharing.items():
        if text and len(names) == len(plans):
            yield f"{text[0].upper()}{text[1:]}."
        elif text:
            yield f"For {listed(names)}, {text}."


def _uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def _own_rows(results: Results, plan: ModelPlan, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a table about predictors that concern this model's."""
    entry = results.study.models.entries.get(plan.name, ModelEntry())
    named = entry.without if entry.predictors is None else entry.predictors
    if named is None:
        return table[:0] if plan.score else table
    among = table["predictor"].str.casefold().isin([" ".join(n.casefold().split()) for n in named])
    return table[among == (entry.predictors is not None)]


def predictors(results: Results) -> Iterator[str]:
    study, plans = results.study, fitted_plans(results)
    if not plans:
        return
    summary, missing = (results.unlabelled[name] for name in ("cohort_summary", "missing_values"))

    def coding(plan: ModelPlan) -> str:
        own = _own_rows(results, plan, summary)
        coded = own.dropna(subset="level").groupby("predictor")["level"].first().map(is_number)
        kinds = Predictors(bool(own["level"].isna().any()), any(coded), not all(coded))
        return RECIPE_WORDS[plan.scaling](kinds)

    def own_predictors(plan: ModelPlan) -> str:
        entry = study.models.entries.get(plan.name, ModelEntry())
        if not (named := entry.predictors or entry.without):
            return ""
        names = listed(map(results.names.column, named))
        if entry.without:
            return f"the predictors did not include {names}"
        return f"the score was joined by {names}" if plan.score else f"only {names} entered"

    yield from _for_each(plans, own_predictors)
    # A recipe's second sentence is its own, and must not read as true of every model.
    yield from _for_each(plans, lambda plan: coding(plan).partition(". ")[0])
    yield from _for_each(plans, lambda plan: _uncapitalised(coding(plan).partition(". ")[2]))
    if any(_own_rows(results, plan, missing)["missing"].any() for plan in plans):
        yield TREATMENT_WORDS[study.models.missing_data]
    else:
        yield "No predictor that was used had a missing value."
    yield "All preprocessing was estimated within each training set."


def fitting(results: Results) -> Iterator[str]:
    study, plans = results.study, fitted_plans(results)
    if not plans:
        return
    yield f"We fitted {listed(map(_introduced, plans))}."
    yield from _for_each(plans, lambda plan: plan.entry.words(choices_of(plan)))
    yield from fitting_words(study)
    yield from _for_each(plans, lambda plan: BY_INTERVALS * plan.by_intervals)
    if study.data.horizon and len(results["mean_learning_curves"]):
        yield "A network’s odds were scaled to expect as many events as it was trained on."
    yield from _for_each(plans, _tuning)
    models = results["models"]
    for row in models[models["complete"].astype(bool)].dropna(subset="note").itertuples():
        yield f"{row.label}: {row.note.rstrip('.')}."
    yield from _for_each(plans, _weighting)
    if results["final_models"]["model"].isin([plan.name for plan in plans]).any():
        made = "A final model was" if len(plans) == 1 else "Final models were"
        yield f"{made} then made in the same way from the whole cohort."


def updating(results: Results) -> Iterator[str]:
    for plan in fitted_plans(results):
        if plan.score:
            yield (
                f"The score {plan.score} was updated as {in_sentence(plan.label)}, on the training "
                "rows that have the score, and the update was validated like any other model."
            )


def _introduced(plan: ModelPlan) -> str:
    """A user's own name says nothing of the learner."""
    own, learner = in_sentence(plan.label), in_sentence(plan.entry.label)
    return own if learner in ("", own) else f"{own} ({learner})"


def _tuning(plan: ModelPlan) -> str:
    if not plan.searches:
        if plan.sized:
            return "there was no search: the training settings followed the training set’s size"
        return "no setting was tuned"
    chosen = f"settings were chosen by {METRICS[plan.select_by].in_prose}"
    if plan.sized:
        return (
            f"{chosen} within each training set, by a search that went from plainer to more "
            "flexible settings until they stopped improving. The search used as many of "
            f"{plan.inner_folds} inner folds as were needed to hold out a few hundred events"
        )
    return (
        f"{chosen} in a {plan.tuning} search, by {plan.inner_folds}-fold cross-validation within "
        "each training set"
    )


def _weighting(plan: ModelPlan) -> str:
    balanced, own = plan.class_weights == "balanced", choices_of(plan).weights_classes
    if own:
        return "classes were weighted as the model’s settings say" + ", and balanced" * balanced
    if balanced:
        return "classes were weighted in inverse proportion to their size"
    return "classes were not reweighted"
