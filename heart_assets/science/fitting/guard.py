"""The conditions that all library code runs under: one thread, no warnings, one kind of error."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from heart_assets.errors import FitError
from heart_assets.science.learners.base import Learner
from heart_assets.science.learners.registry import load_learner


@contextmanager
def guarded(learner: str, failure: str) -> Iterator[Learner]:
    """Gives the learner. Any error inside becomes a FitError that opens with `failure`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            loaded = load_learner(learner)
            with _thread_pools(learner).limit(limits=1):
                yield loaded
    except Exception as error:
        reason = str(error).split("Stack trace:")[0].strip() or type(error).__name__
        raise FitError(f"{failure}: {reason}") from error


@cache
def _thread_pools(learner: str) -> ThreadpoolController:
    """Looked up once for each learner, whose import may have loaded another pool."""
    return ThreadpoolController()
