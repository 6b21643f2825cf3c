"""The data audit: what is wrong with a table, and what a study does about it."""
