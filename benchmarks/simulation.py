"""How often the deciding test separates two equal models, and how often the interval covers.

    python -m benchmarks.simulation [--scale 0.1] [--scheme NAME] [--rows N ...] [--one-repeat]

The outcome depends equally on two sets of predictors, and one learner is fitted to each set, so
the two models are equally good. Folds, metrics and inference are the product's own. The true
ROC-AUC is the learner's expected value at that training size: the mean over all runs.
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from heart_assets.science.cohort import Cohort, Sample
from heart_assets.science.evaluation.evidence import Evidence
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.science.statistics.assessment import assess_roc_auc, point_values
from heart_assets.science.statistics.estimates import ALPHA, corrected_mean
from heart_assets.science.statistics.paired import difference_variance
from heart_assets.science.statistics.tally import Scored
from heart_assets.study import parse_study

MAX_FALSE_ALARMS = 0.06
MIN_COVERAGE = 0.93
EFFECTS = np.array([1.2, 0.8, 0.4])
SITES = 5
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def linear(train: np.ndarray, outcome: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Least squares, which ranks as linear discriminant analysis does."""
    return expit(test @ np.linalg.lstsq(train - train.mean(axis=0), outcome - outcome.mean())[0])


_SHARED_RANDOM = np.random.RandomState(0)  # seeding a new one costs more than a small tree


def tree(train: np.ndarray, outcome: np.ndarray, test: np.ndarray) -> np.ndarray:
    """One tree: the least stable learner, and so the hardest case for the inference."""
    model = DecisionTreeRegressor(max_depth=4, min_samples_leaf=5, random_state=_SHARED_RANDOM)
    model.fit(train, outcome, check_input=False)
    return model.tree_.predict(test).ravel()


STRONG, WEAK = 1.0, 0.3


class Case(NamedTuple):
    scheme: str
    repeats: int | None  # the default for the size
    learner: Learner
    signal: float
    rows: int
    runs: int


# Half the patients have the event, so 1,150 and 4,250 rows just reach 3 and 2 repeats.
CASES = [
    Case(scheme, repeats, learner, signal, rows, runs)
    for scheme, repeats, sizes in (
        ("repeated_folds", None, {100: (2000, 1000), 300: (1000, 1000)}),
        ("repeated_folds", None, {1150: (1000, 500), 4250: (1000, 500)}),
        ("repeated_folds", 1, {100: (1000, 1000), 300: (1000, 1000)}),
        ("holdout", None, {300: (1000, 1000)}),
        ("leave_one_site_out", None, {300: (1000, 1000)}),
    )
    for position, learner in enumerate((linear, tree))
    for signal in (STRONG, WEAK)
    for rows, runs in ((rows, runs[position]) for rows, runs in sizes.items())
]


def one_run(case: Case, seed: int) -> tuple[Any, ...]:
    """Both models' ROC-AUCs, the ends of their intervals, the p-values of their difference by the
    deciding test and by the plain corrected t, and the number of repeats."""
    scheme, repeats, learner, signal, rows, _ = case
    random = np.random.default_rng([seed, rows])
    sets = random.normal(size=(2, rows, len(EFFECTS))).astype(np.float32)
    site = np.arange(rows) % SITES
    # Each set's strength varies between sites, alike for both sets.
    strength = (
        signal * random.normal(1, 0.3 * (scheme == "leave_one_site_out"), (2, SITES))[:, site]
    )
    outcome = (random.random(rows) < expit((strength * (sets @ EFFECTS)).sum(axis=0))).astype(int)
    study = parse_study(
        'data = {files = "-", outcome = "-", site = "-"}\n'
        f'[validation]\nscheme = "{scheme}"\nseed = {seed}\n'
        + f"repeats = {repeats}"
        * bool(repeats),
        Path("simulation.toml"),
    )
    cohort = Cohort(Sample(pd.DataFrame(index=range(rows)), (), outcome), site.astype(str))
    folds, risks, scored = outer_folds(cohort, study), np.zeros((2, rows)), []
    for fold in folds:
        risks[:, fold.test] = [
            learner(x[fold.train], outcome[fold.train], x[fold.test]) for x in sets
        ]
        scored.append(Scored.of(outcome[fold.test], risks[:, fold.test]))
    values = np.stack([point_values(each, "roc_auc") for each in scored], axis=-1)
    evidence = Evidence(study, cohort, {})
    evidence.pooled = Scored.of(outcome, risks) if repeats == 1 else scored[0]
    test_sets = scored if evidence.scheme.separates else [evidence.pooled]
    assessed = list(map(assess_roc_auc, test_sets)) if evidence.scheme.needs_variances else []
    a, b = np.array([[0], [1]])
    variances = [difference_variance(each.covariance, a, b) for each in assessed]
    p_value = evidence.over_folds(values[a] - values[b], variances).p_value()
    plain = corrected_mean(values[a] - values[b], study.validation.folds).p_value()
    mean = evidence.over_folds(values, [each.variance for each in assessed])
    low, high = evidence.scheme.interval(mean, assessed)
    return values.mean(axis=1), low, high, p_value, plain, folds[-1].repeat + 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of runs")
    parser.add_argument("--scheme", help="runs only this scheme's cases")
    parser.add_argument("--rows", type=int, nargs="+", help="runs only cases of these sizes")
    parser.add_argument("--one-repeat", action="store_true", help="runs only `repeats = 1`")
    arguments = parser.parse_args()
    titles = "Scheme | Repeats | Learner | n | ROC-AUC | Runs | Called different | Covers"
    print(f"| {titles} | Unwidened calls |\n{'|---' * 9}|")
    missed = False
    for case in CASES:
        scheme, _, learner, _, rows, full_runs = case
        if arguments.scheme not in (None, scheme) or rows not in (arguments.rows or [rows]):
            continue
        if arguments.one_repeat and case.repeats != 1:
            continue
        runs = int(full_runs * arguments.scale)
        found = [one_run(case, seed) for seed in range(runs)]
        value, low, high, p_value, plain, repeats = map(np.array, zip(*found, strict=True))
        alarms = (p_value < ALPHA).mean(axis=1)
        covered = ((low <= value.mean()) & (value.mean() <= high)).mean(axis=1)
        missed |= alarms.mean() > MAX_FALSE_ALARMS or covered.mean() < MIN_COVERAGE
        cells = (
            *(scheme, "–".join(map(str, np.unique(repeats))), learner.__name__),
            *(f"{rows:,}", f"{value.mean():.2f}", f"{runs:,}"),
            *(
                f"{each.mean():.1%} ± {100 * each.std() / runs**0.5:.1f}"
                for each in (alarms, covered)
            ),
            f"{(plain < ALPHA).mean():.1%}" if scheme == "repeated_folds" else "–",
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n± is the Monte Carlo standard error. {time.process_time():.0f} CPU seconds.")
    print("A case misses its limit." if missed else "Every case is within its limits.")
    return int(missed)


if __name__ == "__main__":
    with threadpool_limits(1), sklearn.config_context(skip_parameter_validation=True):
        sys.exit(main())
