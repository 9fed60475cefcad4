"""Numbers and stretches of time, as a verdict says them."""

from collections.abc import Sequence

from lightning_app.records.arrays import Spans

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


def stretches(runs: Spans, dt_s: float) -> str:
    """Such as "30 to 31.5 s and 40 to 41 s"."""
    named = [f"{seconds(start * dt_s)} to {seconds(stop * dt_s)} s" for start, stop in runs[:MOST_SPANS].tolist()]
    return listed(named if len(runs) <= MOST_SPANS else [*named, f"{len(runs) - MOST_SPANS:,} more"])
