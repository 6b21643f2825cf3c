"""`heart ui`: Dagster's web UI and daemon, on this machine alone."""

import argparse
from functools import partial

from heart_assets.home import Home
from heart_assets.orchestration.server import serve


def execute(arguments: argparse.Namespace) -> int:
    serve(Home.from_environment(), arguments.port, partial(print, flush=True))
    return 0
