"""Assets, checks, partitions, jobs and sensors: the only importer of Dagster."""

import warnings

# Dagster's minor version is pinned, and users can do nothing about this notice.
warnings.filterwarnings("ignore", "Parameter `(backfill_policy|data_version)` .* beta")
