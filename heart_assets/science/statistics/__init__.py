"""Statistical methods on arrays. They know nothing of studies or tables."""
