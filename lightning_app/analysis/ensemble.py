"""A recording's draws, of which only the fills are kept."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Self

import numpy as np

from lightning_app.numerics.bands import Band, band
from lightning_app.numerics.draws import CHUNK_SAMPLES, Draws, with_fills
from lightning_app.numerics.scoring.simple_fills import zero_fill
from lightning_app.numerics.unwrapping import unwrapped, unwrapped_fills
from lightning_app.records import MAX_VALUES, Floats, InputError, Record, Recording, option

MAX_DRAWS = 10_000


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Plausible complete versions of a recording. Draw k of each channel belongs with draw k of the others.

    Attributes:
        fills: For each channel, the values of its lost samples as (draw, lost).
    """

    recording: Recording
    fills: tuple[Floats, ...]

    @classmethod
    def of(cls, record: Record, draws: Floats) -> Self:
        """The ensemble of one channel, from its whole draws (draw, time)."""
        if draws.shape[1:] != record.values.shape or not len(draws):
            raise InputError(f"the ensemble must be (draw, {record.values.size}), not {draws.shape}")
        observed = ~record.lost
        if any((draw != record.values)[observed].any() for draw in draws):
            raise InputError("the ensemble differs from the record where that was observed")
        return cls(Recording((record,), record.name), (draws[:, record.lost],))

    def __len__(self) -> int:
        return len(self.fills[0])

    @property
    def distinct(self) -> int:
        """How many draws need computing: those of a complete or an unreliable channel are all the same."""
        drawn = (fills.size and not record.faults for record, fills in zip(self.recording, self.fills, strict=True))
        return len(self) if any(drawn) else 1

    def in_windows(self) -> Self:
        """Of each channel, the part that holds its event."""
        fills = []
        for record, lost, its_fills in zip(self.recording, self._lost, self.fills, strict=True):
            window = record.window
            fills.append(its_fills[:, slice(*np.searchsorted(lost, window[:2]))] if window else its_fills)
        channels = tuple(record.in_window() for record in self.recording)
        return replace(self, recording=replace(self.recording, channels=channels), fills=tuple(fills))

    @cached_property
    def unwrapped(self) -> Self:
        """With each direction as an ordinary series, for spectra and figures. Other channels are as they were."""
        if not any(record.circle for record in self.recording):
            return self
        fills = [
            unwrapped_fills(its_fills, record.values, record.lost, record.circle)
            if record.circle and its_fills.size
            else its_fills
            for record, its_fills in zip(self.recording, self.fills, strict=True)
        ]
        channels = tuple(map(unwrapped_record, self.recording))
        return replace(self, recording=replace(self.recording, channels=channels), fills=tuple(fills))

    def draws(self, rows: slice = slice(None), channel: int = 0) -> Floats:
        """Some whole draws (draw, time) of one channel."""
        record, fills = self.recording.channels[channel], self.fills[channel][rows]
        if not fills.size:
            return np.broadcast_to(record.values, (len(fills), record.values.size))
        if len(fills) * record.values.size > MAX_VALUES:
            raise InputError(
                f"{len(fills):,} whole draws of {record.values.size:,} samples are over the limit of {MAX_VALUES:,} "
                "values in memory; take them one at a time, with `draw` or `apply`"
            )
        draws = np.tile(record.values, (len(fills), 1))
        draws[:, self._lost[channel]] = fills
        return draws

    def lazily(self, channel: int = 0) -> Draws:
        """One channel's distinct draws, and then its zero fill, with none of them built."""
        record = self.recording.channels[channel]
        fills = [*self.fills[channel][: self.distinct], *self.zero_filled.fills[channel]]
        return with_fills(record.values, record.lost, fills)

    def chunks(self, count: int | None = None, at_most: int = 128) -> list[slice]:
        """The first `count` draws, by default the distinct ones, a few at a time so that work arrays stay small."""
        count = min(count or self.distinct, len(self))
        step = int(np.clip(CHUNK_SAMPLES // self.recording.samples, 1, at_most))
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def waveform(self, channel: int = 0) -> Band:
        """(time,) median and 95% band, which is the record itself where it was observed.

        A direction's median lies on its circle, and the edges below and above that, as in -4°, 2° and 8°.
        """
        record, fills = self.recording.channels[channel], self.fills[channel]
        edges, gathered = np.tile(record.values, (3, 1)), record.circle.gathered if record.circle else np.asarray
        for columns in np.array_split(np.arange(fills.shape[1]), 1 + fills.size // CHUNK_SAMPLES):
            edges[:, self._lost[channel][columns]] = band(gathered(fills[:, columns]))
        return Band(*edges)

    @cached_property
    def zero_filled(self) -> Self:
        """One draw, with the gaps set to the observed mean and the clipping left in."""
        return replace(self, fills=tuple(zero_fill(record)[None, record.lost] for record in self.recording))

    @cached_property
    def _lost(self) -> list[np.ndarray]:
        return [np.flatnonzero(record.lost) for record in self.recording]


def unwrapped_record(record: Record) -> Record:
    if not record.circle:
        return record
    return replace(record, values=unwrapped(record.values, record.circle), floor=None, unwrapped_from=record.circle)


def check_draws(draws: int, seed: int) -> None:
    if not isinstance(draws, Integral) or not 1 <= draws <= MAX_DRAWS:
        raise InputError(f"the number of draws must be a whole number from 1 to {MAX_DRAWS:,}, not {draws}")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2^63 - 1, not {seed}")


def check_size(record: Record, draws: int, seed: int) -> None:
    """Refuse an ensemble that cannot be drawn or held."""
    check_draws(draws, seed)
    lost = int(record.lost.sum())
    if draws * lost > MAX_VALUES:
        raise InputError(
            f"{draws:,} draws of {lost:,} lost samples are over the limit of {MAX_VALUES:,} values; ask for at most "
            f"{MAX_VALUES // lost:,} draws, or choose a part with {option('start')} and {option('end')}"
        )
