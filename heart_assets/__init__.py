"""Which risk model to trust on a cohort, and by how much."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heart_assets.api import StudyResults, export, predict, run_study

__all__ = ["StudyResults", "export", "predict", "run_study"]


def __getattr__(name: str) -> Any:
    """The API imports pandas and SciPy, which `heart --help` must not wait for."""
    if name not in __all__:
        raise AttributeError(name)
    from heart_assets import api

    return getattr(api, name)
