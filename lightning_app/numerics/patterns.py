"""Ways to lose samples on purpose."""

import numpy as np

from lightning_app.records import InputError, Mask

PATTERNS = ("random", "gaps")


def lose(samples: int, pattern: str, share: float, rng: np.random.Generator, gaps: int = 10) -> Mask:
    """(samples,), True at the round(share × samples) samples to lose.

    "random" loses single samples anywhere. "gaps" loses `gaps` stretches of equal length, at random places,
    that do not touch; there are fewer only where the record has no room for them.
    """
    if pattern not in PATTERNS:
        raise InputError(f"the pattern must be {' or '.join(PATTERNS)}, not {pattern!r}")
    if not 0 <= share < 1:
        raise InputError(f"the share to lose must be at least 0 and below 1, such as 0.3 for 30%, not {share:g}")
    if gaps < 1:
        raise InputError(f"the number of gaps must be 1 or more, not {gaps}")
    count = round(share * samples)
    lost = np.zeros(samples, bool)
    if pattern == "random":
        lost[rng.choice(samples, count, replace=False)] = True
    elif count:
        kept = samples - count
        gaps = min(gaps, count, kept + 1)
        lost_before = np.arange(gaps + 1) * count // gaps
        kept_before = np.sort(rng.choice(kept + 1, gaps, replace=False))
        lost[np.arange(count) + np.repeat(kept_before, np.diff(lost_before))] = True
    return lost
