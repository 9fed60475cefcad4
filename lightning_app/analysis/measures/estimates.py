"""Quantities computed draw by draw, each with zero fill's value beside it."""

from dataclasses import dataclass, field
from functools import cached_property

from lightning_app.numerics.bands import Band, band
from lightning_app.numerics.spectra import EvolutionarySpectrum
from lightning_app.records import Floats, Mask

_AXIS_UNITS = {"_hz": "Hz", "_s": "s", "": "1"}


def split_axis(axis: str) -> tuple[str, str]:
    """What an axis measures and its units: "frequency_hz" gives "frequency" and "Hz"."""
    ending = next(ending for ending in _AXIS_UNITS if axis.endswith(ending))
    return axis.removesuffix(ending), _AXIS_UNITS[ending]


def axis_name(stem: str, units: str) -> str:
    return stem + next(ending for ending, its_units in _AXIS_UNITS.items() if its_units == units)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A measure or a spectrum.

    Attributes:
        label: Its name for a reader, such as "Arias intensity".
        units: Its units, which say so where the record's are unknown.
        draws: (draw, ...) values.
        zero_fill: (...) values of the record with its gaps set to the observed mean and its clipping left in.
        axes: The coordinates of the dimensions after the draw, in order: "frequency_hz", "damping" or "period_s".
        usable: (...) False where the value lies outside the band that the instrument and the filter leave usable.
    """

    label: str
    units: str
    draws: Floats
    zero_fill: Floats
    axes: dict[str, Floats] = field(default_factory=dict)
    usable: Mask | bool = True

    @cached_property
    def band(self) -> Band:
        """The median and 95% interval; `numerics.bands.band(draws, level)` gives other levels."""
        return band(self.draws)


@dataclass(frozen=True, eq=False)
class EvolutionaryEstimate:
    """An ensemble's evolutionary PSD, summarised because every draw's would not fit in memory.

    Attributes:
        units: The density's units.
        frequency_hz: (frequency,), evenly spaced in its logarithm except at the lowest few.
        time_s: (time,), evenly spaced.
        mean: (frequency, time), over the draws.
        low: (frequency, time), the lower edge of the 95% band.
        high: (frequency, time), its upper edge.
        zero_fill: (frequency, time).
        instant_s: (instant,), a few of `time_s` where the draws differ most.
        instants: (draw, frequency, instant), each draw's density at those times.
        usable: (frequency,) as in `Estimate`.
    """

    units: str
    frequency_hz: Floats
    time_s: Floats
    mean: Floats
    low: Floats
    high: Floats
    zero_fill: Floats
    instant_s: Floats
    instants: Floats
    usable: Mask | bool = True

    @property
    def spectrum(self) -> EvolutionarySpectrum:
        """The mean, as the spectral representation method takes it."""
        return EvolutionarySpectrum(self.frequency_hz, self.time_s, self.mean)
