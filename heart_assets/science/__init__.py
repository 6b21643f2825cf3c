"""Arrays and frames in and out, with no I/O."""
