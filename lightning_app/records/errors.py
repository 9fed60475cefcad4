"""The error that users see, and how messages name an option."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Spelling = Callable[[str, object], str]  # from an option's keyword in Python, and a value for it or None


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, where there is one, the remedy."""


class CutShort(InputError):
    """A file that is certainly not whole, so that fetching it again may help."""


def as_keyword(name: str, value: object) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


SPELLING: ContextVar[Spelling] = ContextVar("spelling", default=as_keyword)


def option(name: str, value: object = None) -> str:
    """An option as this user would type it: "dt_s=0.01" in Python, and "--dt 0.01" under a command."""
    return SPELLING.get()(name, value)


@contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Have the messages made within the block name options in this way."""
    token = SPELLING.set(spelling)
    try:
        yield
    finally:
        SPELLING.reset(token)
