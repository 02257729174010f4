"""Errors that a user can act on. Their text is one line that names the cause."""


class YawlineError(Exception):
    """A problem with what the user gave or set up, as opposed to a bug."""


class InputError(YawlineError, ValueError):
    """An image, message, file or setting that cannot be used."""


class ModelError(YawlineError):
    """A model file that is missing, damaged or of an unknown version."""
