"""`heart status`: for each study, fresh, stale and why, or never run."""

import argparse

from heart_assets.home import Home
from heart_assets.warehouse.generations import published_studies
from heart_assets.workflow.catalog import study_files
from heart_assets.workflow.freshness import stale_reasons


def execute(_: argparse.Namespace) -> int:
    home = Home.from_environment()
    files, records = study_files(home), published_studies(home)
    names = list(files | records)
    width = max(map(len, names)) + 2
    for name in names:
        if (record := records.get(name)) is None:
            print(f"{name:{width}}never run")
            continue
        reasons = (
            stale_reasons(home, files[name], record)
            if name in files
            else [f"its study file {record['path']} is missing"]
        )
        notes = [f"results of {record['finished_at']} UTC"]
        if record["as_published"]:
            notes.append("a replication as published, on known faults")
        print(f"{name:{width}}{'stale' if reasons else 'fresh'} ({'; '.join(notes)})")
        if record["unfitted"]:
            reasons.append(f"not fitted: {', '.join(record['unfitted'])}")
        for line in "\n".join(reasons).splitlines():
            print(f"{'':{width}}  {line}")
    return 0
