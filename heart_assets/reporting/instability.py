"""The verdict's paragraph and the Methods' sentences on the instability of individual risks."""

from collections.abc import Iterator

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.wording import count_of, decimal, in_sentence, percent
from heart_assets.science.evaluation import instability as limits
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.fitting.resampling import SCORED_ROWS


def instability_verdict(results: Results) -> str:
    if (row := next(results["instability"].itertuples(), None)) is None:
        return ""
    claim = "Individual risks are too unstable to use. " * bool(row.unstable)
    samples = count_of(row.samples, "bootstrap sample")
    if row.failed == row.samples:
        return f"{claim}The model could be fitted on none of {samples}."
    failed = f" ({row.failed:,} more could not be fitted)" * bool(row.failed)
    plans = (plan for plan in plan_models(results.study) if plan.name == row.model)
    fixed = not row.tuned and any(plan.searches for plan in plans)
    digits = 1 if row.mape >= 0.005 else 2
    return (
        f"{claim}When {in_sentence(results.choice.label)} is refitted on "
        f"{count_of(row.samples - row.failed, 'bootstrap sample')}{failed}, a patient’s risk "
        f"moves by {decimal(100 * row.mape, digits)} percentage points on average, and "
        f"{percent(row.changed, 1)} of patients change sides of the threshold of "
        f"{results.threshold_words}."
        + " The refits kept the final settings, so this leaves out the variation of tuning."
        * fixed
    )


def instability_methods(results: Results) -> Iterator[str]:
    if (row := next(results["instability"].itertuples(), None)) is None:
        return
    how = "with its search repeated in each" if row.tuned else "with the final model’s settings"
    failed = f"; {row.failed:,} could not be fitted" * bool(row.failed)
    whose = f"{SCORED_ROWS:,} random rows" if results.cohort_rows["all"] > SCORED_ROWS else "rows"
    yield (
        "For the instability of individual risks (Riley and Collins, doi:10.1002/bimj.202200302), "
        f"{in_sentence(results.choice.label)} was refitted on "
        f"{count_of(row.samples, 'bootstrap sample')} of patients, {how}{failed}. "
        f"Each refit’s risks for {whose} of the cohort were set against the final "
        "model’s. We called risks too unstable if the mean absolute prediction error exceeded "
        f"{limits.error_limit(row.mean_risk):.2g}, over {percent(limits.MOST_CHANGED)} of patients "
        f"changed sides of the threshold, or over {percent(limits.MOST_FAILED)} of samples failed."
    )
