"""Motion that stops dead, as where zero padding was later detrended or filtered.

Real motion dies away, and the network's estimate runs wild at a fall into silence. So it is shown a coda of noise
there. The draws are still conditioned on the true samples; those in the silence only come out louder than they need.
"""

from dataclasses import replace

import numpy as np

from lightning_app.numerics.gaussian.conditioning import Observation
from lightning_app.numerics.gaussian.grid import HOP

# Levels are natural logs of amplitude, and times are in frames.
FALL, FALL_FRAMES = 5.0, 16  # a stop loses this much, this fast
CODA_DROP, CODA_DECAY = 2.3, 0.06
ROUNDING, ROUNDING_SHOWN = 20.0, 4.6  # this far below the loudest block only rounding error is left


def with_coda(observation: Observation) -> Observation:
    """The observation with noise added after each dead stop; unchanged if it has none, as most records do."""
    seen = np.delete(np.arange(observation.values.size), observation.places)
    blocks = seen[: seen.size // HOP * HOP].reshape(-1, HOP)
    slopes = np.diff(observation.values[blocks]) / np.diff(blocks)  # their spread sees through a trend
    level = np.log(slopes.std(1) + 1e-30)
    frame = blocks.mean(1) / HOP

    later = level[np.searchsorted(frame, frame + FALL_FRAMES).clip(None, level.size - 1)]
    stopping = np.where(level - later > FALL, level, -np.inf)
    coda = np.maximum.accumulate(stopping + CODA_DECAY * frame) - CODA_DECAY * frame - CODA_DROP
    coda = np.maximum(coda, np.where(level < level.max() - ROUNDING, level.max() - ROUNDING_SHOWN, -np.inf))
    lacking = np.sqrt((np.exp(2 * coda) - np.exp(2 * level)).clip(0) / 2)

    values = observation.values.copy()
    values[seen] += np.interp(seen / HOP, frame, lacking) * np.random.default_rng(0).standard_normal(seen.size)
    return replace(observation, values=values)
