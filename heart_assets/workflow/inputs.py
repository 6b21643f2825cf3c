"""What a study's results were made from: its files, settings, code and libraries.

`heart status` runs this, so it imports only the standard library.
"""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from heart_assets.home import PACKAGE, RAW_DATA, RELEASE_FILE, SQL, data_file
from heart_assets.warehouse.disk import checksum, digest, stamp
from heart_assets.warehouse.generations import Published

MISSING = "missing"
ANALYSIS_LIBRARIES = (
    "duckdb",
    "matplotlib",
    "numpy",
    "pandas",
    "scikit-learn",
    "scipy",
    "statsmodels",
)
RESULT_CODE = (
    "audit",
    "reading",
    "replication",
    "reporting",
    "science",
    "warehouse",
    "workflow",
    "study.py",
    "tables.py",
)
USER_KINDS = ("data file", "SQL file", "setting")

Fingerprint = dict[str, dict[str, str]]  # kind -> name -> checksum, version or value


@dataclass(frozen=True)
class Inputs:
    fingerprint: Fingerprint
    stamps: dict[str, Any]  # spare reading a large file again while it is untouched

    @property
    def user_digest(self) -> str:
        return digest([self.fingerprint[kind] for kind in USER_KINDS])


def data_files(path: Path, text: str) -> dict[str, Path]:
    """Those that a study file names, even if it is otherwise wrong."""
    data = _settings(text).get("data")
    values = [data.get(key, []) for key in ("files", "external")] if isinstance(data, dict) else []
    names = [str(name) for each in values for name in (each if isinstance(each, list) else [each])]
    return {name: data_file(path, name) for name in (*names, *named_releases(text))}


def named_releases(text: str) -> list[str]:
    """The file of each score that is a release."""
    scores = _settings(text).get("scores")
    entries = scores.values() if isinstance(scores, dict) else ()
    folders = (each.get("release") for each in entries if isinstance(each, dict))
    return [f"{folder}/{RELEASE_FILE}" for folder in folders if folder]


def current_inputs(path: Path, text: str, record: Published) -> Inputs:
    """`record` names the libraries and outside code that the study's models use."""
    settings, files = dict(_flatten(_settings(text))), data_files(path, text)
    sql = {}
    if "data.dataset" in settings:
        files |= {file.name: file for file in sorted(RAW_DATA.glob("*.csv"))}
        sql = {file.name: checksum_or_missing(file) for file in sorted(SQL.glob("*/*.sql"))}

    stamps: dict[str, Any] = {}
    for name, file in files.items():
        known, now = record.get("stamps", {}).get(name), stamp(file)
        stamps[name] = known if known and known[0] == now else [now, checksum_or_missing(file)]
    code = {str(file.relative_to(PACKAGE)): checksum_or_missing(file) for file in result_code()}
    code |= {file: checksum_or_missing(Path(file)) for file in record.get("outside_code", [])}
    libraries = sorted({*ANALYSIS_LIBRARIES, *record.get("libraries", [])})
    fingerprint: Fingerprint = {
        "data file": {name: known[1] for name, known in stamps.items()},
        "SQL file": sql,
        "setting": settings,
        "library": {name: library_version(name) for name in libraries},
        "code": code,
    }
    return Inputs(fingerprint, stamps)


def inputs_on_disk(path: Path, record: Published) -> Inputs:
    return current_inputs(path, path.read_text(encoding="utf-8-sig", errors="replace"), record)


@cache
def code_version(module: str = "") -> str:
    """Of the code and libraries as loaded. The report's code counts only from its layer up."""
    drawn = module.split(".")[1:2] in (["reporting"], ["replication"], ["workflow"])
    files = [file for file in result_code() if drawn or PACKAGE / "reporting" not in file.parents]
    return digest(sorted(map(checksum, files)), list(map(library_version, ANALYSIS_LIBRARIES)))


@cache
def library_version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return MISSING


def checksum_or_missing(file: Path) -> str:
    return checksum(file) if file.is_file() else MISSING


def _settings(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, default=str, ensure_ascii=False)


def bundled_files() -> list[Path]:
    return [*sorted(RAW_DATA.glob("*.csv")), *sorted(SQL.glob("*/*.sql"))]


def result_code() -> Iterator[Path]:
    for part in RESULT_CODE:
        root = PACKAGE / part
        for file in [root] if root.is_file() else root.rglob("[!.]*.*"):
            if file.parent.name != "__pycache__":
                yield file
