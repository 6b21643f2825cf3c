"""From a user's file, in any supported format, to a SourceTable."""

from heart_assets.reading.files import Batch, read_batches, read_table
from heart_assets.reading.source import merge_tables

__all__ = ["Batch", "merge_tables", "read_batches", "read_table"]
