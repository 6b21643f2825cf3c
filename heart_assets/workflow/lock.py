"""One run at a time writes to a home. The lock dies with its process."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from heart_assets.home import Home, private_files


@contextmanager
def exclusive(home: Home, say: Callable[[str], object], *, wait: bool = True) -> Iterator[None]:
    """Holds the lock, with an empty scratch folder. Without `wait`, may raise TimeoutError."""
    with ExitStack() as stack:
        stack.enter_context(private_files())
        home.create()
        lock = FileLock(home.root / "run.lock", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not wait:
                raise
            say("Another run is using this home. Waiting for it to end.")
            lock.acquire()
        stack.callback(lock.release)
        stack.callback(shutil.rmtree, home.scratch, ignore_errors=True)
        shutil.rmtree(home.scratch, ignore_errors=True)
        home.scratch.mkdir(exist_ok=True)
        yield
