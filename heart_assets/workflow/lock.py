"""One run at a time writes to a home. The lock dies with its process."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from heart_assets.home import Home


def _lock(home: Home) -> FileLock:
    home.create()
    return FileLock(home.root / "run.lock")


@contextmanager
def exclusive(home: Home, say: Callable[[str], object]) -> Iterator[None]:
    """Holds the lock, with an empty scratch folder."""
    lock = _lock(home)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Another run is using this home. Waiting for it to end.")
        lock.acquire()
    try:
        shutil.rmtree(home.scratch, ignore_errors=True)
        home.scratch.mkdir(exist_ok=True)
        yield
    finally:
        shutil.rmtree(home.scratch, ignore_errors=True)
        lock.release()


def is_running(home: Home) -> bool:
    try:
        with _lock(home).acquire(blocking=False):
            return False
    except Timeout:
        return True
