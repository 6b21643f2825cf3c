"""One registry of metrics, for tuning and reporting alike."""
