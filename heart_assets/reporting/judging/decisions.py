"""Whether acting on a model's risks does more good than treating everyone, or no one."""

from typing import Any

import pandas as pd

from heart_assets.reporting.judging.case import Case, Paragraph, beats_chance
from heart_assets.reporting.wording import decimal, with_interval
from heart_assets.science.evaluation.benefit import TREAT_ALL, TREAT_NONE
from heart_assets.science.schemes.registry import scheme_of

_DEFAULTS = {TREAT_ALL: "treating everyone", TREAT_NONE: "treating no one"}


def gain(case: Case, model: Any) -> pd.Series | None:
    """At the study's threshold, against whichever of treating everyone and no one is better."""
    rows = case["benefit_differences"]
    rows = rows[(rows["model"] == model.model) & (rows["threshold"] == case.threshold)]
    rows = rows[rows["against"].isin(list(_DEFAULTS))].dropna(subset="difference")
    if rows.empty:
        return None
    return rows.loc[rows["difference"].idxmin()].replace(_DEFAULTS)


def claim(row: pd.Series) -> str:
    if row["ci_low"] > 0:
        return f"does more good than {row['against']}"
    if row["ci_high"] < 0:
        return f"does worse than {row['against']}"
    return f"is not shown to do more good than {row['against']}"


def _per_hundred(case: Case, row: pd.Series, sign: int = 1) -> str:
    digits = 1 if case.evidence.event_rate >= 0.1 else 2
    low, high = sorted(100 * sign * row[end] for end in ("ci_low", "ci_high"))
    if low == high:
        return decimal(low, digits)
    return with_interval(100 * sign * row["difference"], low, high, digits)


def net_benefit(case: Case) -> Paragraph:
    gains = [(model, gain(case, model)) for model in case.judged if beats_chance(model)]
    shown = [(model, row) for model, row in gains if row is not None]
    sentences: list[str] = []
    for model, row in shown:
        first = not sentences
        opening = f"At a threshold of {case.threshold_words}, acting" if first else "Acting"
        unit = " true positives per 100 patients" if first else ""
        sentences.append(
            f"{opening} on {case.name(model)} {claim(row)}: the difference in net benefit is "
            f"{_per_hundred(case, row)}{unit}."
        )
    # The test averages over the parts, so it need not equal the gap between the pooled figures.
    scheme = scheme_of(case.study)
    part = scheme.part or "fold" * scheme.resamples
    mean = f" on average over the {part}s" * bool(part)
    for score in case.existing if shown and beats_chance(case.choice) else ():
        test = case.test(case.choice, score, "net_benefit")
        if pd.notna(test["difference"]):
            doubt = ", which is not a clear difference" * (test["conclusion"] != "different")
            sentences.append(
                f"Using {case.name(case.choice)} in place of {case.name(score)} changes it by "
                f"{_per_hundred(case, test, test['sign'])}{mean}{doubt}."
            )
    if shown and not case.study.evaluation.threshold:
        sentences.append("The study states no threshold: set the risk at which you would act.")
    return Paragraph(" ".join(sentences), any(not row["ci_low"] > 0 for _, row in shown))
