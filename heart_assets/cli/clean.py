"""`heart clean`: delete the stored folds, final models and warehouse files that nothing needs."""

import argparse
import shutil

from heart_assets.home import Home
from heart_assets.workflow.housekeeping import unneeded
from heart_assets.workflow.lock import exclusive


def execute(arguments: argparse.Namespace) -> int:
    home, count, size = Home.from_environment(), 0, 0
    with exclusive(home, print):
        for path in list(unneeded(home)):
            files = list(path.iterdir()) if path.is_dir() else [path]
            count += len(files)
            size += sum(file.stat().st_size for file in files)
            if arguments.dry_run:
                print(path)
            elif path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    verb = "Would delete" if arguments.dry_run else "Deleted"
    print(f"{verb} {count:,} files, {size / 1e6:,.1f} MB.")
    return 0
