"""Assets, checks, partitions, jobs and sensors: the only importer of Dagster."""
