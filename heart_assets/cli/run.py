"""`heart run`: bring studies up to date, and print each one's leaderboard and verdict."""

import argparse
import sys
import textwrap
from pathlib import Path

from heart_assets.errors import HeartError
from heart_assets.home import Home
from heart_assets.warehouse.generations import Published, published_studies
from heart_assets.workflow.catalog import find_study, require_own_name, study_files
from heart_assets.workflow.freshness import stale_reasons

DEFAULT_STUDY = "cleveland"
HEADINGS = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "brier": "Brier",
    "calibration_slope": "Cal. slope",
}


def execute(arguments: argparse.Namespace) -> int:
    home = Home.from_environment()
    names = list(study_files(home)) if arguments.all else []
    paths = [find_study(home, name) for name in [*names, *arguments.studies] or [DEFAULT_STUDY]]
    models = None
    if arguments.models is not None:
        models = [name.strip() for name in arguments.models.split(",") if name.strip()]
    failed = False
    for path in dict.fromkeys(paths):
        try:
            require_own_name(home, path)
            if _is_up_to_date(home, path, models):
                print(f"{path.stem}: nothing has changed since the last run.", file=sys.stderr)
            else:
                _run(home, path, models, arguments)
        except HeartError as error:
            print(f"heart: {error}", file=sys.stderr)
            failed = True
        else:
            _print_results(home, path.stem, published_studies(home)[path.stem])
    return int(failed)


def _is_up_to_date(home: Home, path: Path, models: list[str] | None) -> bool:
    record = published_studies(home).get(path.stem)
    if not record or path not in study_files(home).values() or stale_reasons(home, path, record):
        return False
    if models is None:
        return not record["unfitted"]
    return bool(models) and set(models) <= set(record["fitted"])


def _run(home: Home, path: Path, models: list[str] | None, arguments: argparse.Namespace) -> None:
    # Imported in two steps, so that neither an unchanged study nor a wrong one waits for pandas.
    from heart_assets.study import load_study

    study = load_study(path)

    from heart_assets.cli.progress import shown_progress
    from heart_assets.orchestration.launch import run_study

    print(f"Running {study.name}.", file=sys.stderr, flush=True)
    with shown_progress() as progress:
        run_study(home, study, models, progress, jobs=arguments.jobs, scheduler=arguments.scheduler)


def _print_results(home: Home, name: str, record: Published) -> None:
    rows: dict[str, Published] = {}
    for row in record["leaderboard"]:
        rows.setdefault(row["model"], {})[row["metric"]] = row
    width = max(map(len, [*rows, "Model"])) + 2
    print(f"\n{name}{', a replication as published' if record['as_published'] else ''}\n")
    headings = "".join(f"{heading:>13}" for heading in HEADINGS.values())
    print(f"{'Model':{width}}{'ROC-AUC (95% interval)':24}{headings}")
    for model, metrics in sorted(rows.items(), key=lambda item: -(item[1]["roc_auc"]["mean"] or 0)):
        mean, low, high = (
            _figure(metrics["roc_auc"][key]) for key in ("mean", "ci_low", "ci_high")
        )
        others = "".join(f"{_figure(metrics[metric]['mean']):>13}" for metric in HEADINGS)
        print(f"{model:{width}}{f'{mean} ({low} to {high})':24}{others}")
    print(f"Sensitivity and specificity are at a risk of {100 * record['threshold']:.3g}%.")
    if record["unfitted"]:
        print(textwrap.fill(f"Not fitted: {', '.join(record['unfitted'])}.", 100))
    for paragraph in filter(None, record["verdict"].splitlines()):
        print(f"\n{textwrap.fill(paragraph, 100)}")
    print(f"\nReport: {home.report(name)}", flush=True)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
