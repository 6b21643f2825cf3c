"""A made-up cohort with follow-up, whose true risks are known.

`python -m heart_assets.simulated FILE.csv` writes one.
"""

import sys

import numpy as np
import pandas as pd

FIVE_YEARS = 1826


def simulated_cohort(
    patients: int = 3000, seed: int = 0, censored: float = 0.3, competing: bool = True
) -> pd.DataFrame:
    """`status` is 0 censored, 1 a cardiovascular death or 2 another death, after `days`.
    `true_risk` is that of status 1 by five years, and about `censored` are censored by then."""
    random = np.random.default_rng(seed)
    age, pressure, marker, noise = random.normal(size=(4, patients))
    diabetes, male = random.random((2, patients)) < [[0.25], [0.5]]
    score = 0.5 * age + 0.3 * pressure + 0.15 * pressure**2 + 0.5 * marker + 0.5 * diabetes
    event = 0.2 * np.exp(score + 0.2 * male - 0.3)  # cumulative hazards by five years
    total = event + 0.15 * np.exp(0.6 * age) * competing
    ends = (random.exponential(size=patients) / total) ** (1 / 1.3)  # in units of five years
    cause = np.where(random.random(patients) < event / total, 1, 2)
    waits = random.exponential(size=patients)
    leaves = waits / max(np.quantile(waits / np.minimum(ends, 1), censored), 1e-9)
    leaves = np.minimum(leaves, 1.6) if censored else np.full(patients, 1.6)
    return pd.DataFrame(
        {
            "age": (65 + 9 * age).round(1),
            "sex": np.where(male, "male", "female"),
            "systolic": (138 + 18 * pressure).round(),
            "diabetes": diabetes.astype(int),
            "marker": (5 + marker).round(2),
            "noise": noise.round(2),
            "days": np.ceil(FIVE_YEARS * np.minimum(ends, leaves)),
            "status": np.where(ends <= leaves, cause, 0),
            "true_risk": event / total * -np.expm1(-total),
        }
    )


if __name__ == "__main__":
    simulated_cohort().to_csv(sys.argv[1], index=False, mode="x")
