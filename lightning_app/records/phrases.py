"""Numbers and stretches of time, as a verdict says them."""

from collections.abc import Sequence

from numpy.typing import NDArray

MOST_SPANS = 3


def percent(share: float) -> str:
    """A share that is never rounded to none or to all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.99 < share < 1:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def seconds(time_s: float) -> str:
    return f"{time_s:.3f}".rstrip("0").rstrip(".")


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def stretches(spans_s: Sequence[Sequence[float]] | NDArray) -> str:
    """Such as "30 to 31.5 s and 40 to 41 s"."""
    named = [f"{seconds(start_s)} to {seconds(end_s)} s" for start_s, end_s in spans_s[:MOST_SPANS]]
    return listed(named if len(spans_s) <= MOST_SPANS else [*named, f"{len(spans_s) - MOST_SPANS:,} more"])
