"""Which risk model to trust on a cohort, and by how much."""
