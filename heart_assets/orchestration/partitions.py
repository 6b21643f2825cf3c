"""A study's outer folds as Dagster partitions."""

from heart_assets.errors import HeartError
from heart_assets.science.schemes.base import fold_name
from heart_assets.science.schemes.registry import scheme_of
from heart_assets.study import Study
from heart_assets.warehouse.bundled import BundledData
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.sql_files import load_project
from heart_assets.workflow.study_data import StudyData

RANGE_START = "dagster/asset_partition_range_start"
RANGE_END = "dagster/asset_partition_range_end"


def fold_names(study: Study) -> list[str]:
    return scheme_of(study).fold_names() or [fold_name(0, at) for at in range(_count_sites(study))]


def whole_range(names: list[str]) -> dict[str, str]:
    """The tags that make one run cover every partition."""
    return {RANGE_START: names[0], RANGE_END: names[-1]}


def _count_sites(study: Study) -> int:
    try:
        with connect() as connection:
            return len(StudyData(study, lambda: BundledData(connection, load_project())).folds)
    except (HeartError, OSError):
        return 1  # The run meets the same error, and reports it at the asset where it belongs.
