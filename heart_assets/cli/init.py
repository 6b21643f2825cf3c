"""`heart init`: a study file for a user's own cohort, and what each column was taken for."""

import argparse
import math
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from heart_assets.audit.preparation import Prepared, prepare
from heart_assets.cli.findings import print_findings, write_any_text
from heart_assets.errors import InputError, StudyError
from heart_assets.home import BUNDLED_STUDIES, Home
from heart_assets.reading import merge_tables, read_table
from heart_assets.reading.cells import is_among, label, unify_levels
from heart_assets.reading.cleaning import StrayError, absent_column, clean, without_gaps
from heart_assets.reading.codes import cells_among, with_labelled
from heart_assets.reading.labelling import UnclearOutcome, lone_outcomes
from heart_assets.reading.settings import setting
from heart_assets.reading.source import SourceTable
from heart_assets.reading.timing import UnclearCompeting, label_endings
from heart_assets.science.cohort import Sample
from heart_assets.science.evaluation.horizons import endings
from heart_assets.science.outcomes.horizons import horizon_words
from heart_assets.science.schemes.registry import outer_folds
from heart_assets.study import NAME_PATTERN, Study, parse_study
from heart_assets.workflow.catalog import study_files

# Key -> its comment, and what the commented-out line shows when it is not set.
_DATA_KEYS: dict[str, tuple[str, Any]] = {
    "files": ("relative to this file", None),
    "table": ("the sheet, the DuckDB table, or the file in the archive", None),
    "encoding": ("of every file of this study", None),
    "outcome": ("", None),
    "positive": ("the value or values that mark the event", None),
    "time": ("to the event or to censoring", None),
    "horizon": ("risks are by this time; of several, the first decides", None),
    "competing": ("the value or values that rule the event out", None),
    "id": ("a patient's rows never straddle a split", "patient"),
    "site": ("the hospital or centre", "hospital"),
    "date": ("when each row was recorded", "admitted"),
    "exclude": ("never predictors, such as what is only known after the outcome", []),
    "keep": ("predictors, whatever the audit takes them for", []),
    "numeric": ("where a column was taken for the other kind", []),
    "categorical": ("", []),
    "missing": ("codes that mean not recorded", {"smoker": [9]}),
    "external": ("files that the final models score, and never train on", []),
}
_PACKED = re.compile(r"(?i)\.(gz|bz2|xz|zip)$")
_REST = """
[validation]
scheme = "{scheme}"  # {others}
folds = 5
# repeats = 10  # otherwise 5, 3 or 2, as the cohort grows

[models]
{names}
# tuning = "grid"  # the full grids, in place of a search sized to the cohort

# [evaluation]
# threshold = 0.1  # the risk at which you would act; otherwise the cohort's event rate
"""


def execute(arguments: argparse.Namespace) -> int:
    if bool(arguments.time) != bool(arguments.horizon) or (
        arguments.competing and not arguments.time
    ):
        raise StudyError("A time-to-event study needs both --time COL and --horizon N.")
    if not all(0 < horizon < math.inf for horizon in arguments.horizon or []):
        raise StudyError("--horizon: give a time above 0, in the unit of the --time column.")
    home = Home.from_environment()
    path = home.studies / f"{_free_name(home, arguments)}.toml"
    tables = [read_table(file, arguments.table, arguments.encoding) for file in arguments.files]
    source = merge_tables(tables)
    study = parse_study(_study_text(_data_section(source, arguments, path.parent), source), path)
    try:
        cleaned = clean(source, study)
    except StrayError as error:
        options = (f"--{name} {'WORD' if name == 'missing' else 'COL'}" for name in error.settings)
        raise InputError(f"{error.problem} Correct it, or add {' or '.join(options)}.") from None
    except StudyError as error:
        # The place that it names is in a file that will not be written.
        raise StudyError(re.sub(rf"^{re.escape(str(path))}.*?: ", "", str(error))) from None
    prepared = prepare(study, cleaned, [])
    home.create()
    _write_new(path, study.text)
    _report(study, prepared)
    return 0


def _free_name(home: Home, arguments: argparse.Namespace) -> str:
    name = arguments.name
    if name is None:
        stem = unicodedata.normalize("NFKD", Path(_PACKED.sub("", arguments.files[0])).stem)
        words = re.findall(r"[A-Za-z0-9]+", stem.encode("ascii", "ignore").decode())
        name = "_".join(words)[:60] or "cohort"
        if (BUNDLED_STUDIES / f"{name.lower()}.toml").exists():
            name = f"my_{name}"
    if not re.fullmatch(NAME_PATTERN, name):
        raise StudyError(f"--name: {name!r} must be 1 to 64 letters, digits and underscores.")
    for taken, path in study_files(home).items():
        if taken.lower() == name.lower():
            raise _exists(path)
    return name


def _exists(path: Path) -> StudyError:
    return StudyError(
        f"The study {path.stem!r} exists already, in {path}, and is never overwritten. "
        "Choose another name with --name."
    )


def _data_section(
    source: SourceTable, arguments: argparse.Namespace, folder: Path
) -> dict[str, Any]:
    def column(option: str, name: str) -> str:
        if found := source.find(name):
            return found
        raise InputError(f"--{option}: {absent_column(source, name)}")

    paths = [Path(file).expanduser().absolute() for file in arguments.files]
    data: dict[str, Any] = {
        # A link such as latest.csv stays a link, so that the study follows it.
        "files": [
            Path(os.path.relpath(path.parent.resolve() / path.name, folder)).as_posix()
            for path in paths
        ],
        "table": arguments.table,
        "encoding": arguments.encoding,
    }
    for option in ("outcome", "time", "id", "site", "date", "score"):
        name = getattr(arguments, option)
        data[option] = None if name is None else column(option, name)
    for option in ("exclude", "categorical"):
        data[option] = [column(option, name) for name in getattr(arguments, option)]
    marks = {
        name: [word for word in arguments.missing if cells_among(source, name, [word]).any()]
        for name in source.frame
    }
    data["missing"] = {name: words for name, words in marks.items() if words}
    outcome = unify_levels(without_gaps(source, data["missing"]).frame[data["outcome"]])

    def values(given: list[str] | None) -> list[Any]:
        named = [
            part
            for value in given or []
            for part in ([value] if is_among(outcome, [value]).any() else value.split(","))
        ]
        return with_labelled(source, data["outcome"], named)

    try:
        labelling = label_endings(
            outcome, values(arguments.positive) or None, values(arguments.competing)
        )
    except UnclearCompeting as error:
        raise StudyError(f"--competing: {error}") from None
    except UnclearOutcome as error:
        advice = " Name the value or values that mark the event with --positive."
        advice += " Name any competing event with --competing." * bool(arguments.time)
        lone = lone_outcomes(source, outcome)
        raise StudyError(f"{error}{lone}{advice if error.choices else ''}") from None
    horizons = list(dict.fromkeys(arguments.horizon or []))
    return data | {
        "positive": labelling.positive,
        "competing": labelling.competing,
        "horizon": horizons,
    }


def _study_text(data: dict[str, Any], source: SourceTable) -> str:
    lines = ["version = 1", "", "[data]"]
    for name, (comment, example) in _DATA_KEYS.items():
        note = f"  # {comment}" if comment else ""
        if data.get(name):
            lines.append(setting(name, data[name]) + note)
        elif example is not None:
            lines.append(f"# {setting(name, example)}{note}")
    scheme, others = "repeated_folds", 'or "holdout", "leave_one_site_out" or "temporal"'
    if data["date"]:
        scheme, others = "temporal", 'trains on earlier periods; or "repeated_folds"'
    names = '# names = ["logistic_regression", "catboost"]  # all fourteen, unless some are named'
    if data["time"]:
        names = '# names = ["cox", "catboost"]  # all twelve, unless some are named'
    scores = '# [scores.old]  # an existing score\n# column = "old_risk"  # or sql = "..."\n'
    if data["score"]:
        name = "_".join(re.findall(r"[A-Za-z0-9]+", data["score"]))[:64] or "score"
        scores = f"[scores.{name}]\n{setting('column', data['score'])}\n"
        named = {data[role] for role in ("outcome", "time", "id", "site", "date", "score")}
        names += "; [] fits none"
        if not set(source.frame) - named - set(data["exclude"]):
            names = "names = []  # there is no predictor, so the score is validated alone"
    rest = _REST.format(scheme=scheme, others=others, names=names)
    return "\n".join([*lines, rest, scores])


def _write_new(path: Path, text: str) -> None:
    """A hard link appears whole, and fails if the name was taken meanwhile."""
    path.parent.mkdir(exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".") as draft:
        draft.write(text.encode())
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, path)
        except FileExistsError:
            raise _exists(path) from None


def _outcome_lines(study: Study, sample: Sample) -> Iterator[str]:
    if (follow_up := sample.follow_up) is None:
        share = label(round(100 * sample.outcome.mean(), 1))
        yield f"Rows with the event: {sample.outcome.sum():,} ({share}%)"
        return
    median, longest = (f"{round(at, 2):,.10g}" for at in np.quantile(follow_up.time, [0.5, 1]))
    yield f"Time to the event or to censoring: median {median}, longest {longest}"
    for row in endings(follow_up):
        risk = f" (risk {row['risk']:.1%})" * bool(row["uncensored"])
        competing = f"{row['competing']:,} with a competing event, " * follow_up.competes
        yield (
            f"By {horizon_words(study.data, row['horizon'])}: {row['events']:,} with the event"
            f"{risk}, {competing}{row['censored']:,} censored, {row['followed']:,} followed beyond"
        )


def _report(study: Study, prepared: Prepared) -> None:
    write_any_text()
    width = min(32, prepared.columns["name"].str.len().max())
    for name, role, detail in prepared.columns.itertuples(index=False):
        print(f"  {name:<{width}}  {role.replace('_', ' '):<11}  {detail}")
    print()
    for step in prepared.flow.itertuples():
        if step.removed or step.position in (0, len(prepared.flow) - 1):
            print(f"{step.step}: {step.removed or step.remaining:,}")
    print(*_outcome_lines(study, prepared.cohort.sample), "", sep="\n")
    notable = prepared.findings[prepared.findings["severity"] != "info"]
    if len(notable):
        print_findings(notable.to_dict("records"))
        print()
    ready = not any(check.blocking for check in prepared.checks.values())
    try:
        outer_folds(prepared.cohort, study)
    except StudyError as error:
        print(f"{error}\n")
        ready = False
    print(f"Wrote {study.path}")
    print(f"Next{'' if ready else ', once the above is settled'}: heart run {study.name}")
