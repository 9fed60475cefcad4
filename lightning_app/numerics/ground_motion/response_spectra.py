"""Response spectra of damped linear oscillators: of one channel, and of two horizontals over all orientations.

Oscillators are linear, so a draw's response is the reference's plus that to their difference, which has a bound.
The reference is worked through whole, and the other draws only where that bound lets them change a peak.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightning_app.numerics.compiling import compiled
from lightning_app.numerics.draws import WINDOW_SAMPLES, Draws, as_draws, row_slices, tiles, together
from lightning_app.numerics.ground_motion import oscillators
from lightning_app.numerics.ground_motion.oscillators import BLOCK, CREST_SHARE, ORIENTATIONS, REACH, Bank
from lightning_app.records import Floats, InputError, Mask

# Round values, so that the periods which codes and ground-motion models name are among them.
PERIODS_S = (
    *(0.01, 0.02, 0.03, 0.04, 0.05, 0.06, 0.075, 0.09),
    *(0.1, 0.11, 0.12, 0.135, 0.15, 0.17, 0.185, 0.2, 0.225, 0.25, 0.275, 0.3),
    *(0.33, 0.36, 0.4, 0.45, 0.5, 0.55, 0.6, 0.67, 0.75, 0.82, 0.9),
    *(1.0, 1.1, 1.2, 1.35, 1.5, 1.7, 1.85, 2.0, 2.25, 2.5, 2.75, 3.0),
    *(3.3, 3.6, 4.0, 4.5, 5.0, 6.0, 7.5, 10.0),
)
SAMPLES_PER_CYCLE = 8
MAX_UPSAMPLING = 32  # a stiffer oscillator only follows the ground, which is smooth at this rate
TOLERANCE = 1e-4  # of a peak: a smaller difference from the reference is none
INTERPOLATION_GAIN = 4.0  # the ground between samples is at most this many times the largest sample near it
ROWS = 32  # draws, at most, whose peaks along every orientation are held at once
TILE_BLOCKS = 512


def response_spectrum(
    values: ArrayLike | Draws, dt_s: float, periods_s: ArrayLike = PERIODS_S, damping: float = 0.05
) -> Floats:
    """Pseudo-acceleration ω²·max|u| under (..., time) ground acceleration, in its units, as (..., period).

    The ground motion is the band-limited signal through the samples, and the peak may come between samples or
    in free vibration after the last one. Period 0 gives the largest sample. Multiply by T/2π for
    pseudo-velocity and by (T/2π)² for displacement.
    """
    return _spectra([as_draws(values, dt_s)], dt_s, periods_s, damping)[1]


def rotd(
    first: ArrayLike | Draws,
    second: ArrayLike | Draws,
    dt_s: float,
    periods_s: ArrayLike = PERIODS_S,
    damping: float = 0.05,
) -> tuple[Floats, Floats]:
    """RotD50 and RotD100 of two orthogonal horizontal accelerations, each as (..., period).

    They are the median and the largest pseudo-acceleration over 180 orientations, one degree apart.
    """
    return _spectra(together([first, second], dt_s), dt_s, periods_s, damping)


def rotd_peak(first: ArrayLike | Draws, second: ArrayLike | Draws) -> tuple[Floats, Floats]:
    """RotD50 and RotD100 of the largest sample of two (..., time) horizontals, each as (...): for PGA or PGV."""
    median, largest = rotd(first, second, dt_s=1.0, periods_s=[0])
    return median[..., 0], largest[..., 0]


def checked_oscillators(periods_s: ArrayLike, damping: float) -> Floats:
    """The periods as an array, or an InputError if they or the damping describe no oscillator."""
    periods = np.atleast_1d(np.asarray(periods_s, dtype=float))
    if periods.ndim != 1 or not periods.size or not (np.isfinite(periods) & (periods >= 0)).all():
        raise InputError("periods must be a list of seconds, each finite and not negative")
    if not 0 <= damping < 1:
        raise InputError(f"damping is a share of critical, from 0 to below 1 (0.05 for 5%), not {damping}")
    return periods


def _spectra(channels: Sequence[Draws], dt_s: float, periods_s: ArrayLike, damping: float) -> tuple[Floats, Floats]:
    """The median and the largest peak over the orientations, of which one channel has one."""
    periods = checked_oscillators(periods_s, damping)
    reference = np.stack([channel.reference for channel in channels])
    searches: list[tuple[NDArray[np.intp], _SampleSearch | _ResponseSearch]] = []
    if (periods == 0).any():
        searches.append((np.flatnonzero(periods == 0), _SampleSearch(reference, channels)))
    if periods.any():
        size, variation = _differences(channels)
        for columns, bank in _banks(periods, dt_s, float(damping)):
            searches.append((columns, _ResponseSearch(reference, bank, size, variation)))
    needed = np.logical_or.reduce([search.needed for _, search in searches])
    pieces = list(tiles(needed, TILE_BLOCKS, bridge=8))
    median, largest = np.empty((2, len(channels[0]), len(periods)))
    longest = BLOCK * max((stop - start for start, stop in pieces), default=1)
    for rows in row_slices(len(channels[0]), min(ROWS, WINDOW_SAMPLES // longest)):
        for _, search in searches:
            search.begin(rows.stop - rows.start)
        for start, stop in pieces:
            first, last = max(_first_sample(start) - REACH, 0), min(_first_sample(stop) + REACH + 1, reference.shape[1])
            ground = np.stack([channel.window(rows, min(first, last - 1), last) for channel in channels], axis=1)
            for _, search in searches:
                search.add(ground, _first_sample(start) - min(first, last - 1), start, stop)
        for columns, search in searches:
            peaks = np.sort(search.peaks())
            middle = (peaks.shape[-1] - 1) // 2
            median[rows, columns] = (peaks[..., middle] + peaks[..., -1 - middle]) / 2
            largest[rows, columns] = peaks[..., -1]
    return median.reshape(*channels[0].shape, -1), largest.reshape(*channels[0].shape, -1)


def _banks(periods_s: Floats, dt_s: float, damping: float) -> Iterator[tuple[NDArray[np.intp], Bank]]:
    """The periods' columns and oscillators, in order of period, grouped by the rate that they need."""
    columns = np.argsort(periods_s)[np.count_nonzero(periods_s == 0) :]
    cycles = dt_s / periods_s[columns]
    # Motion near the Nyquist frequency still shows in the response of an oscillator ten times slower.
    needed = np.clip(SAMPLES_PER_CYCLE * cycles, np.where(cycles > 0.046, 2, 1), MAX_UPSAMPLING)
    factors = 2 ** np.ceil(np.log2(needed) - 1e-9).astype(int)
    for factor in np.unique(factors):
        group = columns[factors == factor]
        for part in row_slices(group.size, oscillators.LANES):
            angles = 2 * np.pi * dt_s / factor / periods_s[group[part]]
            yield group[part], oscillators.bank(tuple(angles), damping, int(factor))


def _first_sample(block: int) -> int:
    """Block 0 lies before the record, and the last after it: a band-limited signal rings there."""
    return (block - 1) * BLOCK


def _by_block(values: NDArray) -> NDArray:
    """(time,) values as (block, sample)."""
    return np.pad(values, (BLOCK, BLOCK + -values.size % BLOCK)).reshape(-1, BLOCK)


def _differences(channels: Sequence[Draws]) -> tuple[Floats, Floats]:
    """(block,) bounds on how far any draw's ground is from the reference's, and on how far that gap travels."""
    sizes, variations = [], []
    for channel in channels:
        size, slope = channel.spread
        near = np.pad(_by_block(size).max(axis=1), 1)
        sizes.append(np.max([near[:-2], near[1:-1], near[2:]], axis=0))
        variations.append(np.convolve(_by_block(slope).sum(axis=1), np.ones(3), "same"))
    return INTERPOLATION_GAIN * np.linalg.norm(sizes, axis=0), INTERPOLATION_GAIN * np.linalg.norm(variations, axis=0)


class _SampleSearch:
    """The largest samples of each draw. A search is begun for some draws, and is then given each needed tile."""

    def __init__(self, reference: Floats, channels: Sequence[Draws]) -> None:
        varied = np.logical_or.reduce([channel.varied for channel in channels])
        self._common = np.zeros((1, 1 if len(channels) == 1 else ORIENTATIONS))
        oscillators.sample_peaks(np.where(varied, 0, reference), self._common[0])
        self.needed = _by_block(varied).any(axis=1)

    def begin(self, rows: int) -> None:
        self._peaks = np.tile(self._common, (rows, 1, 1))

    def add(self, ground: Floats, origin: int, start: int, stop: int) -> None:
        for draw, peaks in zip(ground, self._peaks, strict=True):
            oscillators.sample_peaks(draw, peaks[0])

    def peaks(self) -> Floats:
        return self._peaks


class _ResponseSearch:
    """The peaks of one bank of oscillators under each draw."""

    def __init__(self, reference: Floats, bank: Bank, size: Floats, variation: Floats) -> None:
        blocks, count = size.size, bank.angles.size
        self._bank = bank
        self._states, radii = np.zeros((blocks + 1, 4, count)), np.zeros((blocks + 1, count))
        oscillators.sweep(bank, reference, _first_sample(0), np.tile([0, count], (blocks, 1)), self._states, radii)
        radii[-1] = np.linalg.norm(self._states[-1], axis=0)  # free vibration, taken as one more block, stays inside

        decay = np.exp(-bank.damping * bank.angles * BLOCK * len(bank.taps))
        share = oscillators.median_share(len(reference))
        forcing = variation / np.sqrt(1 - bank.damping**2)
        self._floor, settled, self._live, self._lanes = _plan(radii, size, forcing, decay, share)
        self.needed = self._lanes[:, 0] < self._lanes[:, 1]

        self._common = np.zeros((count, 1 if len(reference) == 1 else ORIENTATIONS))
        origin, floor = _first_sample(0), self._floor
        oscillators.refine(bank, reference, origin, settled[:-1], self._states, radii, floor, self._common)
        oscillators.ring_down(self._states[-1] * settled[-1], bank.damping, floor, self._common)

    def begin(self, rows: int) -> None:
        self._peaks, self._levels = np.tile(self._common, (rows, 1, 1)), np.tile(self._floor, (rows, 1))
        self._carried, self._reached = np.zeros((rows, *self._states.shape[1:])), 0

    def add(self, ground: Floats, origin: int, start: int, stop: int) -> None:
        """Take in (draw, channel, time) ground for the blocks from `start`, which begins at `origin`, to `stop`."""
        if start != self._reached:
            self._carried[:] = self._states[start]
        # A lane that joins starts from the reference's state, which no sweep overwrites.
        states, radii = self._states[start : stop + 1].copy(), np.zeros((stop - start, self._floor.size))
        lanes, live = self._lanes[start:stop], self._live[start:stop]
        for draw, carried, levels, peaks in zip(ground, self._carried, self._levels, self._peaks, strict=True):
            states[0] = carried
            oscillators.sweep(self._bank, draw, origin, lanes, states, radii)
            oscillators.refine(self._bank, draw, origin, live, states, radii, levels, peaks)
            carried[:] = states[-1]
        self._reached = stop

    def peaks(self) -> Floats:
        if self._live[-1].any():
            for carried, levels, peaks in zip(self._carried, self._levels, self._peaks, strict=True):
                oscillators.ring_down(carried * self._live[-1], self._bank.damping, levels, peaks)
        return np.maximum(self._peaks, self._levels[..., None], out=self._peaks)


@compiled
def _plan(
    radii: Floats, size: Floats, forcing: Floats, decay: Floats, share: float
) -> tuple[Floats, Mask, Mask, NDArray]:
    """Where the draws must be stepped, from the reference's `radii` (block + 1, lane).

    An oscillator follows the ground but for a vibration, which grows by no more than the ground travels and dies
    by `decay` in each block. Applied to a draw's difference from the reference, that bounds the change in response.

    Returns:
        floor: (lane,) a level that every draw's median peak reaches.
        settled: (block + 1, lane) where all draws respond as the reference does.
        live: (block + 1, lane) where they do not, and could have a peak.
        lanes: (block, 2) the range of lanes that must be stepped, to know the live ones.
    """
    blocks, count = len(size), len(decay)
    bound, floor, vibration = np.zeros(radii.shape), np.zeros(count), np.zeros(count)
    for block in range(blocks):
        for lane in range(count):
            bound[block, lane] = size[block] + vibration[lane] + forcing[block]
            floor[lane] = max(floor[lane], share * (radii[block, lane] - bound[block, lane]))
            vibration[lane] = vibration[lane] * decay[lane] + forcing[block] if bound[block, lane] > 1e-100 else 0.0
    for lane in range(count):
        bound[blocks, lane] = vibration[lane]
    settled, live = np.zeros(radii.shape, np.bool_), np.zeros(radii.shape, np.bool_)
    lanes = np.zeros((blocks, 2), np.intp)
    remembered = np.zeros(count)  # the share of a vibration at this block's end that lasts until the next live block
    for block in range(blocks, -1, -1):
        for lane in range(count):
            settled[block, lane] = bound[block, lane] <= TOLERANCE * floor[lane]
            could_peak = radii[block, lane] + bound[block, lane] > CREST_SHARE * floor[lane]
            live[block, lane] = could_peak and not settled[block, lane]
            if live[block, lane]:
                remembered[lane] = 1.0
            elif remembered[lane] * bound[block, lane] > TOLERANCE * floor[lane]:
                remembered[lane] *= decay[lane]
            else:
                remembered[lane] = 0.0
                continue
            if block < blocks:
                if not lanes[block, 1]:
                    lanes[block, 0] = lane
                lanes[block, 1] = lane + 1
    return floor, settled, live, lanes
