"""The steps of a study, joining storage, science and reporting. Knows nothing of Dagster."""
