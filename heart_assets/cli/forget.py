"""`heart forget`: remove every trace of a study's patients and results."""

import argparse
import re
import sys

from heart_assets.errors import HeartError, StudyError
from heart_assets.home import Home
from heart_assets.study import NAME_PATTERN
from heart_assets.workflow.catalog import study_files
from heart_assets.workflow.forgetting import forget_study, has_trace
from heart_assets.workflow.lock import exclusive


def execute(arguments: argparse.Namespace) -> int:
    home, study = Home.from_environment(), arguments.study
    known = study in study_files(home) or has_trace(home, study)
    if not (re.fullmatch(NAME_PATTERN, study) and known):
        raise StudyError(f"{home.root} has no study {study!r}. `heart status` lists them.")
    if not arguments.yes and not _confirmed(home, study):
        raise HeartError("Nothing was removed. To forget without being asked, add --yes.")

    from heart_assets.orchestration.history import forget_runs

    with exclusive(home, print):
        forget_study(home, study, print)
        forget_runs(home, study)
    print(f"Forgot {study}. Your own files, and tables that you made, are as they were.")
    return 0


def _confirmed(home: Home, study: str) -> bool:
    print(
        f"This removes {study} from {home.root} for good: its patients' rows, results, history, "
        "report, final models and stored fits.\nForget it? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    return sys.stdin.readline().strip().lower() in ("y", "yes")
