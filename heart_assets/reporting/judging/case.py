"""The results as the verdict reads them: the candidates, and the tests between them."""

from typing import Any, NamedTuple

import pandas as pd

from heart_assets.reporting.exhibits.exhibit import Results
from heart_assets.reporting.wording import in_sentence, listed, with_interval
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.evaluation.performance import headline_metrics
from heart_assets.science.fitting.plan import plan_models
from heart_assets.science.statistics.estimates import ALPHA

MAX_NAMED = 5


class Paragraph(NamedTuple):
    text: str
    bad_news: bool = False  # which goes first


class Case(Results):
    def __init__(self, evidence: Evidence) -> None:
        super().__init__(evidence.study, evidence.tables)
        self.evidence = evidence
        # With nothing fitted, the existing scores are the candidates.
        apart = self.study.fits_models
        self.existing = [model for model in self.ranking if model.comparator and apart]
        self.fitted = [model for model in self.ranking if not (model.comparator and apart)]
        self.judged = [self.choice, *(each for each in self.ranking if each.comparator)]
        self.judged = list({model.model: model for model in self.judged}.values())
        plans = {plan.name: plan for plan in plan_models(self.study)}
        self.plan = plans.get(self.choice.model)
        self.metrics = headline_metrics(self.tables).rename(columns={"mean": "value"})
        self.leader = self.fitted[0]
        self.tied = [model for model in self.fitted if model.standing != "different"]
        self.margin = self.study.evaluation.margin

    def name(self, model: Any) -> str:
        if not model.comparator:
            return in_sentence(model.label)
        return f"the {'existing ' * self.study.fits_models}score “{model.label}”"

    def subject(self, model: Any) -> str:
        """The name, to open a sentence."""
        return f"T{self.name(model)[1:]}" if model.comparator else str(model.label)

    def lacks_rows(self, model: Any) -> bool:
        """Whether it gives some rows no risk, as an existing score or its update may."""
        return self.evidence.models.index(model.model) in self.evidence.lacking

    def metric(self, model: Any, name: str) -> pd.Series:
        return self.metrics.loc[(model.model, name)]

    def stated(self, model: Any, name: str, digits: int = 3, prefix: str = "") -> str:
        return stated(self.metric(model, name), digits, prefix)

    def test(self, model: Any, other: Any, metric: str = "roc_auc") -> pd.Series:
        """The deciding test, with `sign` to turn its difference into `model` minus `other`."""
        tests, pair = self["comparisons"], [model.model, other.model]
        deciding = tests[tests["decides"] & (tests["metric"] == metric)]
        own = deciding[deciding["model_a"].isin(pair) & deciding["model_b"].isin(pair)]
        return own.assign(sign=2 * (own["model_a"] == model.model) - 1).iloc[0]

    def exceeds(self, model: Any, other: Any, metric: str = "roc_auc") -> bool:
        """Whether the metric is shown to be higher for `model`; for ROC-AUC, usefully so."""
        test = self.test(model, other, metric)
        return bool(test["conclusion"] == "different" and test["sign"] * test["difference"] > 0)


def beats_chance(model: Any) -> bool:
    return bool(model.p_chance < ALPHA)


def stated(row: pd.Series, digits: int = 3, prefix: str = "") -> str:
    return with_interval(row["value"], row["ci_low"], row["ci_high"], digits, prefix)


def some_of(items: list[str], limit: int = MAX_NAMED) -> str:
    rest = len(items) - limit
    return listed([*items[:limit], f"{rest} more"] if rest > 0 else items)
