"""An instrument's response, as plain numbers that can be stored with a result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Gains = NDArray[np.complex128]

TOLERANCE = 3e-4  # of interpolation, halfway between two frequencies of a table
NEGLIGIBLE_GAIN = 1e-4  # in a filter's stop band, whose ripples would take thousands of frequencies
MOST_HALVINGS = 8


@dataclass(frozen=True, eq=False)
class Response:
    """What a record shows of true ground motion, both in the record's own units: 1 where the sensor is flat.

    Attributes:
        frequency_hz: Ascending and above 0, up to the Nyquist frequency, and close enough to interpolate between.
        gain: Complex, at those frequencies.
    """

    frequency_hz: NDArray[np.float64]
    gain: Gains

    @classmethod
    def tabulated(cls, gain_at: Callable[[NDArray[np.float64]], Gains], nyquist_hz: float) -> Self:
        """A table over seven decades, whose steps are halved wherever interpolation would miss the function."""
        frequency_hz = nyquist_hz * np.r_[np.geomspace(1e-7, 0.1, 60, endpoint=False), np.linspace(0.1, 1, 91)]
        table = cls(frequency_hz, gain_at(frequency_hz))
        if not (np.isfinite(table.gain).all() and table.gain.any()):
            raise ValueError("the gain is zero or not finite")
        doubtful = np.ones(frequency_hz.size - 1, bool)
        for _ in range(MOST_HALVINGS):
            middle_hz = np.sqrt(table.frequency_hz[:-1] * table.frequency_hz[1:])[doubtful]
            gain = gain_at(middle_hz)
            stopped = (middle_hz > nyquist_hz / 2) & (np.abs(gain) < NEGLIGIBLE_GAIN * np.abs(table.gain).max())
            missed = (np.abs(table.at(middle_hz) - gain) > TOLERANCE * np.abs(gain)) & ~stopped
            if not missed.any():
                break
            places = np.searchsorted(table.frequency_hz, middle_hz[missed])
            added = np.insert(np.zeros(table.gain.size, bool), places, True)
            doubtful = added[:-1] | added[1:]
            table = cls(
                np.insert(table.frequency_hz, places, middle_hz[missed]), np.insert(table.gain, places, gain[missed])
            )
        return table

    @property
    def flat_band_hz(self) -> tuple[float, float]:
        """The lowest and the highest frequency at which the gain is no more than 3 dB down."""
        gain = np.abs(self.gain)
        passed_hz = self.frequency_hz[gain >= min(1.0, gain.max()) / np.sqrt(2)]
        return float(passed_hz[0]), float(passed_hz[-1])

    def at(self, frequency_hz: NDArray[np.float64]) -> Gains:
        """The gain at other frequencies. Beyond the table's ends it keeps their values."""
        log_gain = np.log(np.abs(self.gain).clip(1e-300)) + 1j * np.unwrap(np.angle(self.gain))
        return np.exp(np.interp(np.log(frequency_hz.clip(1e-300)), np.log(self.frequency_hz), log_gain))
