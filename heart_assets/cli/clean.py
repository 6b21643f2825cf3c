"""`heart clean`: delete the stored folds, final models and warehouse files that nothing needs."""

import argparse

from heart_assets.home import Home
from heart_assets.workflow.housekeeping import delete, mend, unneeded
from heart_assets.workflow.lock import exclusive


def execute(arguments: argparse.Namespace) -> int:
    home = Home.from_environment()
    with exclusive(home, print):
        mend(home, print, verify=True)
        paths = list(unneeded(home, spare_previous=False))
        files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
        size = sum(file.stat().st_size for file in files)
        if arguments.dry_run:
            print(*paths, sep="\n", end="\n" if paths else "")
        else:
            delete(paths)
    verb = "Would delete" if arguments.dry_run else "Deleted"
    print(f"{verb} {len(files):,} files, {size / 1e6:,.1f} MB.")
    return 0
