"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and is shown without a traceback."""
