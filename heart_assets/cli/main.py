"""The `heart` command: its arguments, and errors as messages.

Each subcommand is the module of its name, with `execute(arguments) -> exit code`.
"""

import argparse
import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from functools import partial

from heart_assets.errors import HeartError
from heart_assets.home import Home, private_files


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="heart",
        description="Which risk model to trust on a cohort, and by how much.",
        epilog="All but a release is written under HEART_HOME (default ./heart-home).",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    run = commands.add_parser("run", help="fit, evaluate and publish studies")
    run.add_argument("studies", nargs="*", metavar="STUDY", help="a name or FILE.toml (cleveland)")
    run.add_argument("--all", action="store_true", help="every bundled study and all of yours")
    run.add_argument("--models", metavar="a,b", help="fit only these models")
    run.add_argument("--jobs", type=_positive, metavar="N", help="workers (one for each core)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="fit on this dask.distributed cluster")

    ui = commands.add_parser("ui", help="Dagster's web UI and daemon, on 127.0.0.1")
    ui.add_argument("--port", type=_positive, default=3000, metavar="N", help="(3000)")

    sql = commands.add_parser("sql", help="query the warehouse, read-only")
    sql.add_argument("query", metavar="QUERY")
    sql.add_argument("--csv", action="store_true", help="print CSV")

    commands.add_parser("status", help="for each study: fresh, stale and why, or never run")

    clean = commands.add_parser("clean", help="delete stored folds and warehouses nothing needs")
    clean.add_argument("--dry-run", action="store_true", help="only say what would be deleted")

    forget = commands.add_parser("forget", help="remove a study's patients and results for good")
    forget.add_argument("study", metavar="STUDY")
    forget.add_argument("--yes", action="store_true", help="do not ask first")

    audit = commands.add_parser("audit", help="look for copies, leaks and wrong labels in files")
    audit.add_argument("files", nargs="+", metavar="FILE")
    audit.add_argument("--outcome", metavar="COL")
    audit.add_argument("--json", action="store_true", help="print JSON")

    init = commands.add_parser("init", help="write a study file for your own cohort")
    init.add_argument("files", nargs="+", metavar="FILE")
    init.add_argument("--outcome", required=True, metavar="COL")
    init.add_argument(
        "--positive", nargs="+", action="extend", metavar="VALUE", help="what marks the event"
    )
    for flag, metavar, meaning in (
        ("--exclude", "COL", "columns that are not predictors"),
        ("--categorical", "COL", "columns whose values are categories"),
        ("--missing", "WORD", "more marks for a missing value"),
    ):
        init.add_argument(
            flag, nargs="+", action="extend", default=[], metavar=metavar, help=meaning
        )
    init.add_argument("--time", metavar="COL", help="the time to the event or to censoring")
    init.add_argument(
        "--horizon",
        nargs="+",
        action="extend",
        type=float,
        metavar="N",
        help="predict the risk by this time; of several, the first decides",
    )
    init.add_argument(
        "--competing", nargs="+", action="extend", metavar="VALUE", help="what rules the event out"
    )
    init.add_argument("--id", metavar="COL", help="the patient's identifier")
    init.add_argument("--site", metavar="COL", help="the hospital or centre")
    init.add_argument(
        "--date", metavar="COL", help="when each row was recorded, to validate over time"
    )
    init.add_argument("--score", metavar="COL", help="an existing score's risk, from 0 to 1")
    init.add_argument("--name", metavar="NAME", help="the study's name (the first file's)")

    predict = commands.add_parser("predict", help="score new patients, as CSV with a risk column")
    predict.add_argument("study", metavar="STUDY|FOLDER", help="a study, or a release's folder")
    predict.add_argument("file", metavar="FILE")
    predict.add_argument("--model", metavar="NAME", help="(the recommended one)")
    predict.add_argument(
        "--accept",
        action="append",
        default=[],
        metavar="COL",
        help="score this column although it is empty, or unlike training",
    )

    predict.add_argument("--explain", action="store_true", help="add each predictor's contribution")

    export = commands.add_parser("export", help="freeze a final model as a release, to hand over")
    export.add_argument("study", metavar="STUDY")
    export.add_argument("folder", metavar="FOLDER", help="a folder that does not exist yet")
    export.add_argument("--model", metavar="NAME", help="(the recommended one)")

    for reader in (audit, init, predict):
        reader.add_argument("--table", metavar="NAME", help="a sheet, a table or a file in a zip")
        reader.add_argument("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (UTF-8)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if argv is None:
        # Imports make a million objects that last. Collecting among them costs about a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        from heart_assets.workflow.housekeeping import mend_if_idle

        command = importlib.import_module(f"heart_assets.cli.{arguments.command}")
        with private_files():
            if arguments.command in ("run", "ui", "sql", "status", "predict", "export"):
                mend_if_idle(Home.from_environment(), partial(print, "heart:", file=sys.stderr))
            return command.execute(arguments)
    except BrokenPipeError:
        # As in `heart sql ... | head`. Python flushes standard output once more on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (HeartError, OSError) as error:
        print(f"heart: {error}", file=sys.stderr)
        return 1
    except (KeyboardInterrupt, RuntimeError) as error:
        # DuckDB catches Ctrl-C during a query, and raises this in its place.
        if isinstance(error, RuntimeError) and "Query interrupted" not in str(error):
            raise
        print("heart: interrupted.", file=sys.stderr)
        return 130
