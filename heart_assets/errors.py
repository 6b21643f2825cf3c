"""Errors whose message is written for the user, and is shown without a traceback."""


class HeartError(Exception):
    """Something that the user can act on."""


class InputError(HeartError):
    """A data file cannot be used. The message names the file, line and column."""


class StudyError(HeartError):
    """A study file is invalid, or asks for what its data cannot give."""


class FitError(HeartError):
    """A model could not be fitted, or a saved one cannot be loaded faithfully."""
