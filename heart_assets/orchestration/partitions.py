"""A study's outer folds as Dagster partitions."""

import re

from heart_assets.errors import HeartError
from heart_assets.science.schemes.base import Fold, fold_name
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.workflow.study_run import StudyRun


def partition_name(fold: Fold) -> str:
    """With what is held out, such as the site, in the signs that Dagster allows."""
    return " ".join([fold.name, *re.findall(r"[\w-]+", fold.label or "")])[:80].strip()


def partition_names(run: StudyRun) -> list[str]:
    if not run.study.fits_models:
        return []
    try:
        return scheme_of(run.study).fold_names() or list(map(partition_name, run.folds))
    except (HeartError, OSError):
        return [fold_name(0, 0)]  # The run meets the same error, at the asset where it belongs.


def whole_range(names: list[str]) -> dict[str, str]:
    """The tags that make one run cover every partition."""
    if not names:
        return {}
    return {
        "dagster/asset_partition_range_start": names[0],
        "dagster/asset_partition_range_end": names[-1],
    }
