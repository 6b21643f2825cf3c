"""How often the verdict's rule calls right risks wrong, and how often it finds a bent curve.

python -m benchmarks.calibration_rule [RUNS]
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from heart_assets.science.evaluation.calibration_rules import Calibration, judge_calibration
from heart_assets.science.evaluation.curves import calibration_frames
from heart_assets.science.evaluation.performance import CALIBRATION_METRICS
from heart_assets.science.statistics.assessment import assess
from heart_assets.science.statistics.tally import Scored

DRAWS = 200
Risks = tuple[np.ndarray, np.ndarray]  # the true ones, and the predicted


def right(rate: float, rows: int, random: np.random.Generator) -> Risks:
    """With a ROC-AUC near 0.8, and a median risk of `rate`."""
    risk = expit(logit(rate) + 1.3 * random.normal(size=rows))
    return risk, risk


def bent(rows: int, random: np.random.Generator) -> Risks:
    """The best straight line through a U-shaped risk. Its observed/expected and slope are 1, yet
    where it predicts 8%, about 3.6% have the event."""
    x = random.normal(size=rows)
    return expit(-3.35 + 0.4 * x + 0.6 * x**2), expit(-2.542 + 0.64 * x)


def judged(truth: np.ndarray, risk: np.ndarray, random: np.random.Generator) -> Calibration:
    outcome = (random.random(len(risk)) < truth).astype(int)
    scored = Scored.of(outcome, risk[None])
    ratio, slope = (
        pd.Series({"value": each.value[0], "ci_low": each.low[0], "ci_high": each.high[0]})
        for each in assess(scored, CALIBRATION_METRICS, DRAWS, 0).values()
    )
    [curve] = calibration_frames(scored, ["model"], DRAWS, 0)
    return judge_calibration(ratio, slope, curve, outcome.mean())


def rows(runs: int) -> Iterator[str]:
    cases = [
        *(("Right", size, partial(right, 0.45)) for size in (300, 3000)),
        *(("Right", size, partial(right, 0.05)) for size in (1000, 10_000)),
        *(("Right", size, partial(right, 0.01)) for size in (3000, 30_000)),
        *(("Bent", size, bent) for size in (500, 1000, 3000)),
    ]
    random = np.random.default_rng(0)
    yield "| Risks | Patients | Event rate | Wrong by the curve | Wrong by any rule | Called good |"
    yield "|---|---|---|---|---|---|"
    for name, size, make in cases:
        found = [judged(*make(size, random), random) for _ in range(runs)]
        shares = np.mean(
            [
                (each.point is not None, each.grade == "wrong", "good" in each.grade)
                for each in found
            ],
            axis=0,
        )
        cells = (f"{share:.0%}" for share in (make(100_000, random)[0].mean(), *shares))
        yield f"| {name} | {size:,} | {' | '.join(cells)} |"


if __name__ == "__main__":
    for line in rows(int(sys.argv[1]) if sys.argv[1:] else 200):
        print(line, flush=True)
