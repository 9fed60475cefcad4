"""The user's say in how draws are measured."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lightning_app.numerics.ground_motion import intensity, response_spectra
from lightning_app.numerics.spectra.mother_wavelets import mother
from lightning_app.records import InputError, option

# The measures that are given only when they are asked for, and what each needs.
CHOICES = {
    "coherence": "two sound channels at one rate, over mostly the same time",
    "transfer": "two sound channels at one rate, over mostly the same time",
    "hv": "two sound horizontals and a vertical in the same units, over mostly the same time",
    "modes": "a sound channel whose PSD has a prominent peak",
    "waves": "a sound channel that is no direction, and is sampled fast enough for the wave band",
    "turbulence": "a sound channel whose mean is larger than its standard deviation, as a wind's speed is",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Measuring:
    """Settings, checked as they are made.

    Attributes:
        periods_s: The response spectrum's periods.
        dampings: Its damping ratios.
        highpass_hz: The filter's lower corner; by default it is chosen from the record.
        lowpass_hz: Its upper corner, likewise.
        process: False measures the samples as they are, with no baseline correction, response removal or filter.
        segment_s: The PSD's segment; by default it is chosen from the record.
        wavelet: The evolutionary PSD's, by its name in PyWavelets; by default the Morlet wavelet with ω₀ = 6.
        wave_band_hz: The frequencies over which waves are measured; to give them is to ask for waves.
        more_measures: Those of `CHOICES` that are wanted. Users give them as `measures`.
    """

    periods_s: Sequence[float] = response_spectra.PERIODS_S
    dampings: Sequence[float] = (0.05,)
    highpass_hz: float | None = None
    lowpass_hz: float | None = None
    process: bool = True
    segment_s: float | None = None
    wavelet: str | None = None
    wave_band_hz: tuple[float, float] | None = None
    more_measures: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("periods_s", "dampings"):  # one number is as good as a list of one
            object.__setattr__(self, name, tuple(np.array(getattr(self, name), float, ndmin=1).tolist()))
        for name in ("highpass_hz", "lowpass_hz", "segment_s"):  # plain, so that they can be stored
            object.__setattr__(self, name, None if getattr(self, name) is None else float(getattr(self, name)))
        object.__setattr__(self, "more_measures", _chosen(self.more_measures))
        mother(self.wavelet)  # refuses a bad name now, and not after the drawing
        if self.wave_band_hz is not None:
            object.__setattr__(self, "wave_band_hz", _band(self.wave_band_hz))
            object.__setattr__(self, "more_measures", _chosen([*self.more_measures, "waves"]))
        if not self.dampings:
            raise InputError("give at least one damping, such as 0.05")
        for damping in self.dampings:
            response_spectra.checked_oscillators(self.periods_s, damping)
        for name in ("lowpass_hz", "segment_s"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise InputError(f"{option(name)} must be a positive number, not {value}")
        if self.highpass_hz is not None:
            intensity.check_corner(self.highpass_hz, self.lowpass_hz or np.inf)
        if not self.process and (self.highpass_hz or self.lowpass_hz):
            raise InputError(f"with {option('process', False)} there is no filter, so leave out its corners")

    @property
    def compares_pairs(self) -> bool:
        return "transfer" in self.more_measures or "coherence" in self.more_measures

    @property
    def given(self) -> dict[str, Any]:
        """The settings that differ from the defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(Measuring))
        return {field.name: value for field, value in values if value != field.default}


def _band(given: Sequence[float]) -> tuple[float, float]:
    edges = np.array(given, float, ndmin=1)
    if edges.shape != (2,) or not 0 < edges[0] < edges[1] < np.inf:
        raise InputError(f"{option('wave_band_hz')} takes two rising frequencies above 0 Hz, such as 0.03 and 0.5")
    return float(edges[0]), float(edges[1])


def _chosen(given: str | Sequence[str]) -> tuple[str, ...]:
    listed = given if isinstance(given, str) else ",".join(given)
    names = set(listed.lower().replace(",", " ").split())
    if unknown := names - CHOICES.keys():
        raise InputError(f"{option('measures')} adds any of {', '.join(CHOICES)}; it does not know {min(unknown)!r}")
    return tuple(name for name in CHOICES if name in names)
