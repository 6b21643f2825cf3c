"""A study's outer folds as Dagster partitions."""

from heart_assets.errors import HeartError
from heart_assets.science.resampling import fold_name
from heart_assets.study import Study
from heart_assets.warehouse.bundled import BundledData
from heart_assets.warehouse.database import connect
from heart_assets.warehouse.sql_files import load_project
from heart_assets.workflow.study_data import StudyData

RANGE_START = "dagster/asset_partition_range_start"
RANGE_END = "dagster/asset_partition_range_end"


def fold_names(study: Study) -> list[str]:
    validation = study.validation
    if validation.scheme == "repeated_folds":
        repeats, folds = validation.repeats, validation.folds
    else:
        repeats, folds = 1, _count_sites(study) if validation.scheme == "leave_one_site_out" else 1
    return [fold_name(repeat, fold) for repeat in range(repeats) for fold in range(folds)]


def whole_range(names: list[str]) -> dict[str, str]:
    """The tags that make one run cover every partition."""
    return {RANGE_START: names[0], RANGE_END: names[-1]}


def _count_sites(study: Study) -> int:
    try:
        with connect() as connection:
            return len(StudyData(study, lambda: BundledData(connection, load_project())).folds)
    except (HeartError, OSError):
        return 1  # The run meets the same error, and reports it at the asset where it belongs.
