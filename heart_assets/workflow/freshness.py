"""Why a study's published results are stale. `heart status` runs this, so it imports little."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from heart_assets.home import Home
from heart_assets.warehouse.disk import stamp
from heart_assets.warehouse.generations import Generation, Published, current_generation
from heart_assets.workflow.inputs import MISSING, Fingerprint, checksum_or_missing, inputs_on_disk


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
        if stamp(file) != known_stamp and checksum_or_missing(file) != known_checksum:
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
