"""`heart export`: a study's final model as a frozen release."""

import argparse
import sys
from pathlib import Path

from heart_assets.home import Home
from heart_assets.workflow.exporting import export_release


def execute(arguments: argparse.Namespace) -> int:
    home, folder = Home.from_environment(), Path(arguments.folder)
    release, notes = export_release(home, arguments.study, folder, arguments.model)
    print(f"Release {release.id} of {release.model.plan.name} is in {folder}:")
    print("\n".join(f"  {file.name}" for file in sorted(folder.iterdir())))
    for text in notes:
        print(f"Warning: {text}", file=sys.stderr)
    return 0
