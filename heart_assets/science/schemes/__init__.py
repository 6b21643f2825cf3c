"""How a cohort is split for validation, and what may be inferred from the splits."""
