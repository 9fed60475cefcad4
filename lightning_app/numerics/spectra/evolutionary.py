"""A spectrum that changes in time."""

from dataclasses import dataclass

from lightning_app.records import Floats


@dataclass(frozen=True, eq=False)
class EvolutionarySpectrum:
    """One-sided density per Hz, of shape (..., frequency, time). Its integral over frequency is the mean square.

    Both axes ascend and may be uneven. Time counts from the record's first sample.
    """

    frequency_hz: Floats
    time_s: Floats
    density: Floats
