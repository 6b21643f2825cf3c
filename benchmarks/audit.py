"""`heart audit` on a million rows with planted copies, on a wide file, and on Framingham.

python -m benchmarks.audit
"""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.cohorts import Usage, made_up_cohort, timed, write_csv
from benchmarks.downloads import framingham

MAX_SECONDS, MAX_MEGABYTES = 60, 2048


@dataclass(frozen=True)
class Audited:
    usage: Usage
    planted_copies: int
    found_copies: int
    alarms: list[str]  # the kinds of other warnings and errors


def audit_file(path: Path, outcome: str, folder: Path, planted: int = 0) -> Audited:
    command = ["-m", "heart_assets", "audit", str(path), "--outcome", outcome, "--json"]
    usage = timed(command, folder / "audit.json", folder)
    findings = json.loads((folder / "audit.json").read_text())["findings"]
    copies = sum(found["rows"] for found in findings if found["kind"] == "exact_copies")
    raised = {found["kind"] for found in findings if found["severity"] != "info"}
    return Audited(usage, planted, copies, sorted(raised - {"exact_copies", "identifier"}))


def measure(rows: int = 1_000_000, extra_columns: int = 0) -> Audited:
    """One row in a hundred is a copy of another, under a new identifier."""
    planted = rows // 100
    cohort = made_up_cohort(rows - planted, 1, extra_columns)
    cohort = pd.concat([cohort, cohort.sample(planted, random_state=0)]).assign(patient=range(rows))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return audit_file(write_csv(cohort, folder / "cohort.csv"), "event", folder, planted)


def main() -> int:
    results = {
        "1,000,000 rows, 16 columns": measure(),
        "10,000 rows, 500 columns": measure(10_000, 484),
    }
    with tempfile.TemporaryDirectory() as name:
        results["Framingham"] = audit_file(framingham(), "TenYearCHD", Path(name))
    print("| File | Seconds | CPU s | Peak MB | Copies planted | Found | False alarms |")
    print("|---|---|---|---|---|---|---|")
    for file, one in results.items():
        print(
            f"| {file} | {one.usage.seconds:.1f} | {one.usage.cpu_seconds:.1f} | "
            f"{one.usage.peak_megabytes:.0f} | {one.planted_copies} | {one.found_copies} | "
            f"{', '.join(one.alarms) or 'none'} |"
        )
    return not all(
        one.usage.seconds < MAX_SECONDS
        and one.usage.peak_megabytes < MAX_MEGABYTES
        and one.found_copies == one.planted_copies
        and not one.alarms
        for one in results.values()
    )


if __name__ == "__main__":
    sys.exit(main())
