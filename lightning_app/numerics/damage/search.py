"""The order in which the detectors run."""

from dataclasses import dataclass

import numpy as np

from lightning_app.numerics.damage.clipping import find_rails, wrapped_round
from lightning_app.numerics.damage.fills import constant_fills, straight_fills
from lightning_app.numerics.damage.outliers import markers, spikes
from lightning_app.numerics.record import Floats, Mask

FEWEST_SAMPLES = 10


@dataclass(frozen=True, eq=False)
class Damage:
    """A channel with its damage taken out.

    Attributes:
        values: NaN where a sample is lost.
        rails: As `Record.clip`.
        causes: The samples that each kind of damage took, by a phrase that can follow "12 samples".
    """

    values: Floats
    rails: tuple[float, float] | None
    causes: dict[str, Mask]


def find_damage(values: Floats, rails: tuple[float, float] | None = None) -> Damage:
    """Search a channel, given as stored and with NaN where it is known to be lost. Given rails are kept."""
    values = values.copy()
    causes: dict[str, Mask] = {}

    def observed() -> Floats:
        return values[~np.isnan(values)]

    def lose(cause: str, among_observed: Mask) -> None:
        if among_observed.any():
            mask = np.zeros(values.size, bool)
            mask[~np.isnan(values)] = among_observed
            causes[cause] = causes.get(cause, False) | mask
            values[mask] = np.nan

    found = markers(observed())
    named = " or ".join(f"{marker:.10g}" for marker in found[:3]) + " and others" * (len(found) > 3)
    lose(f"holding the gap marker {named}", np.isin(observed(), found))
    if observed().size < FEWEST_SAMPLES or not np.ptp(observed()):
        return Damage(values, rails, causes)
    lose("in lone spikes", spikes(observed()))
    if rails is None and (overflow := wrapped_round(observed())):
        values[~np.isnan(values)], garbled, rails = overflow
        lose("garbled where the digitiser overflowed and changed sign", garbled)
    # A fill beyond the signal's range would pass for a rail, and a rail for a fill, but only a fill is jumped to.
    filled, jumped = constant_fills(observed())
    low, high = (rails := rails or find_rails(observed()[~jumped])) or (-np.inf, np.inf)
    filled = jumped | (filled & (observed() > low) & (observed() < high))
    zero = observed() == 0
    lose("filled with zeros", filled & zero)
    lose("filled with a constant", filled[~(filled & zero)])
    lose("filled with a straight line", (straight_fills(values) & (values > low) & (values < high))[~np.isnan(values)])
    return Damage(values, rails, causes)
