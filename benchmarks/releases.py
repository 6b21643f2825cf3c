"""The coverage of a risk's interval, the drift alarm's error rates, and what instability costs.

python -m benchmarks.releases [coverage] [drift] [instability]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cohorts import made_up_cohort, timed, write_csv
from heart_assets.science.fitting.individual import individual_columns
from heart_assets_tests.releases.examples import final_model, patients
from heart_assets_tests.releases.monitoring import monitored, validated_release

COHORTS, STABLE, PLANTED = 60, 200, 50
MODELS = (
    *((name, "binary") for name in ("logistic_regression", "spline_regression", "elastic_net")),
    ("cox", "timed"),
    ("cox", "competing"),
)
DRIFTS = {
    "Odds or hazard doubled": {"offset": np.log(2)},
    "Effects halved": {"effect": 0.5},
    "Age up by half an SD": {"older": 4.5},
}


def coverage() -> None:
    """Each model is tuned as in a study, on 1,000 rows, and scores 200 new patients."""
    for learner, kind in MODELS:
        shares = []
        for seed in range(COHORTS):
            model = final_model(learner, patients(1000, seed, kind, 0)[0], kind, tuned=True)
            new, truth = patients(200, 1000 + seed, kind, 0)
            found = individual_columns(model, new.predictors)
            shares.append(np.mean((found["risk_low"] <= truth) & (truth <= found["risk_high"])))
        error = np.std(shares) / COHORTS**0.5
        print(f"{learner}, {kind}: {np.mean(shares):.1%} covered (SE {error:.1%})", flush=True)


def drift() -> None:
    """Each series has a release of its own, from 1,000 rows, and then a year of 2,400."""
    for kind in ("binary", "competing"):
        releases = [validated_release(kind, seed) for seed in range(STABLE)]
        stable: dict[str, dict[str, float]] = {"Stable": {}}
        if kind != "binary":
            stable["Stable, the later half not yet followed to the horizon"] = {"followed": 10}
        for name, change in (stable | DRIFTS).items():
            alarms = [
                not monitored(release, kind, 1000 + seed, **change)["drift"].empty
                for seed, release in enumerate(releases[: STABLE if name in stable else PLANTED])
            ]
            print(f"{kind}, {name}: {sum(alarms)} alarms in {len(alarms)} series", flush=True)


def instability() -> None:
    """Whole runs on 300 rows with one worker, with and without the refits."""
    for names in ('names = ["logistic_regression"]', ""):
        seconds = []
        for setting in ("", "bootstrap_refits = 0"):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                write_csv(made_up_cohort(300, 1), folder / "cohort.csv")
                text = f'[data]\nfiles = "cohort.csv"\noutcome = "event"\n[models]\n{names}\n'
                (study := folder / "made_up.toml").write_text(text + setting)
                command = ["-m", "heart_assets", "run", str(study), "--jobs", "1"]
                seconds.append(timed(command, folder / "log", folder / "home").cpu_seconds)
        added = (
            f"{seconds[0]:.1f} CPU s against {seconds[1]:.1f}, {seconds[0] / seconds[1] - 1:+.0%}"
        )
        print(f"{names or 'The default models'}: {added}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, drift, instability)}
    for name in sys.argv[1:] or parts:
        parts[name]()
