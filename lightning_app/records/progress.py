"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float], object]  # called with each share of the work as it is done


def silent(share: float) -> None:
    """The progress report of a caller who wants none."""
