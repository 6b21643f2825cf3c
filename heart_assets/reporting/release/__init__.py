"""The files of a release that people and other programs read."""
