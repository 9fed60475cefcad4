"""The error that users see."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, where there is one, the remedy."""
