"""From a user's file, in any supported format, to a SourceTable."""

from heart_assets.science.source import merge_tables
from heart_assets.warehouse.reading.files import Batch, read_batches, read_table

__all__ = ["Batch", "merge_tables", "read_batches", "read_table"]
