"""The one way to test a method: hide samples that are known, complete them, and score the draws against the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.ensemble import Ensemble
from lightning_app.numerics.ground_motion.response_spectra import response_spectrum
from lightning_app.numerics.spectra import Spectrum, psd, usual_segment_s
from lightning_app.numerics.unwrapping import unwrapped
from lightning_app.records import Floats, InputError, Mask, Progress, Record, Recording, silent

TOP_SHARE_OF_NYQUIST = 0.8  # where a recorder's filter sets in; the paper stops at 20 Hz, on records at 50 Hz
PERIODS_S = np.geomspace(0.1, 4, 16)


class Compared(NamedTuple):
    """A quantity's draws (draw, value) and its truth (value,), as the functions of `scoring.scores` take them."""

    draws: Floats
    truth: Floats

    @classmethod
    def of_rows(cls, truth_first: Floats) -> Self:
        return cls(truth_first[1:], truth_first[0])


@dataclass(frozen=True, eq=False)
class Trial:
    """One channel as it was, as it was damaged, and the fills (draw, lost) that it was then given.

    Only `samples` can be had if the truth has damage of its own.
    """

    truth: Record
    damaged: Record
    fills: Floats

    @classmethod
    def of_fill(cls, truth: Record, damaged: Record, fill: Callable[[Record], Floats]) -> Self:
        """The trial of a simple fill, such as `zero_fill`, which gives one complete record."""
        return cls(truth, damaged, fill(damaged)[None, damaged.lost])

    @cached_property
    def hidden(self) -> Mask:
        """The samples that this trial took away. Clipped ones count, since the truth without them is biased low."""
        removed = self.damaged.missing & ~self.truth.missing
        return removed if self.damaged.clip == self.truth.clip else removed | self.damaged.clipped

    @cached_property
    def ensemble(self) -> Floats:
        """(draw, time)."""
        return Ensemble(Recording((self.damaged,)), (self.fills,)).draws()

    @cached_property
    def samples(self) -> Compared:
        """The hidden ones. Draws are cut at the truth's clipping levels, beyond which nothing is known."""
        if circle := self.truth.circle:
            draws = circle.gathered(self.fills[:, self.hidden[self.damaged.lost]])
            return Compared(draws, circle.near(self.truth.values[self.hidden], np.median(draws, axis=0)))
        rails = [rail[self.hidden] for rail in self.truth.rails]
        draws = self.fills[:, self.hidden[self.damaged.lost]]
        return Compared(draws.clip(*rails), self.truth.values[self.hidden].clip(*rails))

    @cached_property
    def psd(self) -> Spectrum:
        """The truth's, and then each draw's."""
        return _scored_psd(self._records, self.truth.dt_s)

    @cached_property
    def psd_db(self) -> Compared:
        return Compared.of_rows(_decibels(self.psd.density))

    @cached_property
    def psa_db(self) -> Compared:
        """The 5%-damped response spectrum."""
        records = self._records - self.truth.values.mean()
        return Compared.of_rows(_decibels(response_spectrum(records, self.truth.dt_s, PERIODS_S) ** 2))

    def mixed_psd_db(self, other: "Trial") -> Compared:
        """The PSDs of the sum and the difference of two channels, each scaled to unit variance.

        Draws that ignore how the channels move together get these wrong, however good each channel's own may be.
        """
        mine, theirs = (records / records[0].std() for records in (self._records, other._records))
        densities = [_scored_psd(mine + sign * theirs, self.truth.dt_s).density for sign in (1, -1)]
        return Compared.of_rows(_decibels(np.hstack(densities)))

    def scaled(self, draws: Floats, truth: Floats) -> Compared:
        """Samples as those of the record scaled to unit variance, on which the journal paper scores."""
        return Compared(draws / self.truth.values.std(), truth / self.truth.values.std())

    @cached_property
    def scaled_psd(self) -> Compared:
        return Compared.of_rows(self.psd.density / self.truth.values.var())

    @property
    def _records(self) -> Floats:
        """The truth, and then each draw."""
        if circle := self.truth.circle:
            return np.array([unwrapped(row, circle) for row in (self.truth.values, *self.ensemble)])
        return np.vstack([self.truth.values, self.ensemble])


def run_trials(
    recording: Recording, damaged: Mapping[Record, Record], drawing: Drawing, progress: Progress = silent
) -> list[Trial]:
    """Put the `damaged` channels in the places of their originals, and complete the recording as `reconstruct` does."""
    channels = tuple(damaged.get(record, record) for record in recording)
    trials = []
    for truth, fills in zip(recording, drawing.fills(replace(recording, channels=channels), progress), strict=True):
        if truth in damaged:
            if isinstance(fills, InputError):
                raise fills
            trials.append(Trial(truth, damaged[truth], fills))
    return trials


def _scored_psd(records: Floats, dt_s: float) -> Spectrum:
    frequency_hz, density = psd(records, dt_s, usual_segment_s(records.shape[1], dt_s))
    kept = frequency_hz <= TOP_SHARE_OF_NYQUIST * 0.5 / dt_s
    return Spectrum(frequency_hz[kept], density[:, kept])


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power + np.finfo(float).tiny)
