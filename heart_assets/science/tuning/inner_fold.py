"""One inner fold of a search: the rows to fit, and how a response to the others is scored."""

from dataclasses import dataclass

import numpy as np

from heart_assets.science.learners.base import Trial
from heart_assets.science.metrics.registry import Metric


@dataclass(frozen=True)
class InnerFold:
    trial: Trial
    outcome: np.ndarray  # of the rows that it holds out
    weight: np.ndarray | None
    uncensored: np.ndarray | None = None  # censoring weights, under which every metric is scored

    def score(self, metric: Metric, response: np.ndarray, **options: np.ndarray) -> float:
        assert metric.scorer
        known = self.outcome
        if self.uncensored is not None:
            known, options = known[self.uncensored > 0], {"weight": self.uncensored}
        if metric.reads == "ranking" and known.min() == known.max():
            raise ValueError(
                "an inner fold has too few events or non-events for roc_auc. "
                "Lower validation.inner_folds."
            )
        if not np.isfinite(response).all():
            raise ValueError("a candidate gave risks that are not finite")
        return metric.scorer(self.outcome, response, **options)

    def weighted_score(self, metric: Metric, response: np.ndarray) -> float:
        """Of risks or decision values. Risks are judged under the weights that they aimed at."""
        if metric.reads == "call":
            response = response > (0.5 if self.trial.kind == "risk" else 0)
        if metric.reads == "risk" and self.weight is not None:
            return self.score(metric, response, weight=self.weight)
        return self.score(metric, response)
