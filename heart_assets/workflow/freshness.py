"""What a study's results were made from, and how that differs from what there is now.

`heart status` runs this, so it imports only the standard library.
"""

import json
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

from heart_assets.home import PACKAGE, RAW_DATA, SQL, Home, data_file
from heart_assets.warehouse.disk import checksum, digest, stamp
from heart_assets.warehouse.generations import Generation, Published, current_generation

MISSING = "missing"
ANALYSIS_LIBRARIES = ("duckdb", "matplotlib", "numpy", "pandas", "scipy", "statsmodels")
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


def current_inputs(path: Path, text: str, record: Published) -> Inputs:
    """`record` names the libraries and outside code that the study's models use."""
    try:
        settings = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        settings = {}
    data = settings["data"] if isinstance(settings.get("data"), dict) else {}
    files = {
        name: data_file(path, name)
        for key in ("files", "external")
        for name in _names(data.get(key, []))
    }
    sql = {}
    if "dataset" in data:
        files |= {file.name: file for file in sorted(RAW_DATA.glob("*.csv"))}
        sql = {file.name: _checksum(file) for file in sorted(SQL.glob("*/*.sql"))}

    stamps: dict[str, Any] = {}
    for name, file in files.items():
        known, now = record.get("stamps", {}).get(name), stamp(file)
        stamps[name] = known if known and known[0] == now else [now, _checksum(file)]
    code = {str(file.relative_to(PACKAGE)): _checksum(file) for file in _result_code()}
    code |= {file: _checksum(Path(file)) for file in record.get("outside_code", [])}
    libraries = sorted({*ANALYSIS_LIBRARIES, *record.get("libraries", [])})
    fingerprint: Fingerprint = {
        "data file": {name: known[1] for name, known in stamps.items()},
        "SQL file": sql,
        "setting": dict(_flatten(settings)),
        "library": {name: library_version(name) for name in libraries},
        "code": code,
    }
    return Inputs(fingerprint, stamps)


def inputs_on_disk(path: Path, record: Published) -> Inputs:
    return current_inputs(path, path.read_text(encoding="utf-8-sig", errors="replace"), record)


def differences(then: Fingerprint, now: Fingerprint, kinds: Iterable[str] = ()) -> list[str]:
    found = []
    for kind in kinds or now:
        old, new = then[kind], now[kind]
        names = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
        if kind == "code" and names:
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            found.append(f"the code changed ({', '.join(names[:3])}{more})")
        elif kind in ("setting", "library"):
            found += [
                f"{kind} {name} changed from {old.get(name, 'unset')} to {new.get(name, 'unset')}"
                for name in names
            ]
        else:
            found += [
                f"{kind} {name} {'is missing' if new.get(name) == MISSING else 'changed'}"
                for name in names
            ]
    return found


def stale_reasons(home: Home, path: Path, record: Published) -> list[str]:
    """Empty when a run would publish what is already there."""
    reasons = differences(record["fingerprint"], inputs_on_disk(path, record).fingerprint)
    if failure := record.get("failure"):
        return [*reasons, f"the last run failed: {failure['message']}"]
    if fault := record.get("incomplete") or _warehouse_faults(home).get(path.stem):
        reasons.append(fault)
    for name, (known_stamp, known_checksum) in record["outputs"].items():
        file = home.root / name
        if stamp(file) != known_stamp and _checksum(file) != known_checksum:
            reasons.append(f"{name} is missing or altered")
    return reasons if len(reasons) <= 8 else [*reasons[:7], f"and {len(reasons) - 7} more changes"]


def _warehouse_faults(home: Home) -> dict[str, str]:
    current = current_generation(home)
    return _faults_at(home, current, str(current.stamp())) if current else {}


@lru_cache(maxsize=1)
def _faults_at(home: Home, generation: Generation, _stamp: str) -> dict[str, str]:
    if generation.is_untouched():
        return {}
    from heart_assets.warehouse.contents import current_faults

    return current_faults(home)


def library_version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return MISSING


def _checksum(file: Path) -> str:
    return checksum(file) if file.is_file() else MISSING


def _names(value: Any) -> list[str]:
    return [str(name) for name in (value if isinstance(value, list) else [value])]


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(value, default=str, ensure_ascii=False)


def _result_code() -> Iterator[Path]:
    for part in RESULT_CODE:
        root = PACKAGE / part
        for file in [root] if root.is_file() else root.rglob("[!.]*.*"):
            if file.parent.name != "__pycache__":
                yield file
