"""The Fourier amplitude and the evolutionary PSD of draws of a long record, with no transform of a whole draw.

Both start from the reference's. Slow motion is spread over the whole record by a gap, but it needs few samples, so
there the change is exact. Fast motion changes only near the gap, so there it is found from excerpts.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse

from lightning_app.numerics.draws import Draws, row_slices, tiles, widened
from lightning_app.numerics.spectra import wavelets
from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.spectra.mother_wavelets import mother
from lightning_app.numerics.spectra.stationary import in_bands, power, quotient, welch
from lightning_app.records import Floats

SLOW_PERIOD = 256  # samples; motion with a longer period is slow
FRAME = 32 * SLOW_PERIOD  # has two bins in the narrowest fast band of the Fourier amplitude
SPREAD, SPREAD_POINTS = 1.3, 7  # of a Gaussian on the coarse grid, which lets a part in a million alias
EXACT_BINS = 2**13  # at least; a band of fewer than about 500 bins shows how far-apart gaps interfere
ROWS = 32


def band_energies(draws: Draws, dt_s: float, transform: NDArray, frequency_hz: Floats, energy: Floats) -> Floats:
    """(draw, band) |DFT|² in twelfths of an octave, from the reference's transform and its `energy` in those bands."""
    samples, energy = draws.reference.size, np.tile(energy, (len(draws), 1))
    bins_hz = fft.rfftfreq(samples, dt_s)[1:]
    # Frames that overlap by half, and whose squares add up to 1, give every sample the same weight.
    padded = draws.during(-FRAME // 2, samples + FRAME)
    frame_hz, changed = welch([padded], dt_s, FRAME * dt_s, power, _complementary)
    frame_hz, changed = in_bands(frame_hz[1:], changed[:, 1:])
    nearest = np.abs(frame_hz - frequency_hz[:, None]).argmin(axis=1)
    slow = min(max(samples // SLOW_PERIOD, EXACT_BINS), bins_hz.size)
    bins = np.arange(1, slow + 1)
    energy *= quotient(changed, changed[0], otherwise=1)[:, nearest]
    for rows in row_slices(len(draws), ROWS):
        change = _slow_change(draws.some(rows), 2 * slow + 1)[:, 2 * bins] * np.exp(1j * np.pi * bins / samples)
        whole_bands = in_bands(bins_hz[:slow], power(transform[:slow] + change))[1][:, :-1]
        energy[rows, : whole_bands.shape[1]] = whole_bands
    return energy


def epsds(draws: Draws, dt_s: float, wavelet: str | None = None) -> Iterator[EvolutionarySpectrum]:
    """A few draws at a time, as `wavelets.epsd` gives it."""
    samples, reference = draws.reference.size, wavelets.epsd(draws.reference, dt_s, wavelet=wavelet)
    steps = reference.time_s.size - 1
    slow = int(np.searchsorted(reference.frequency_hz, 1 / (SLOW_PERIOD * dt_s)))
    slow_wavelets = list(wavelets.filter_bank(samples, wavelet, slow))
    count = slow_wavelets[-1][0] + slow_wavelets[-1][1].size
    cosines = fft.dct(draws.reference - draws.reference.mean(), norm="ortho")[:count].copy()
    fast = reference.frequency_hz.size - slow
    margin = mother(wavelet).periods * SLOW_PERIOD  # the reach of the longest fast wavelet
    excerpts = [_Excerpt(draws, dt_s, wavelet, *piece, fast, steps) for piece in _pieces(draws, margin)]
    for rows in row_slices(len(draws), ROWS):
        some = draws.some(rows)
        change = np.sqrt(2 / samples) * _slow_change(some, count).real
        change[:, 0] = 0  # each draw is taken about its own mean
        density = np.tile(reference.density, (len(some), 1, 1))
        density[:, :slow] = wavelets.band_densities(cosines + change, dt_s, slow_wavelets, slow, steps)
        for excerpt in excerpts:
            density[:, slow:, excerpt.cells] += excerpt.change(some)
        yield EvolutionarySpectrum(reference.frequency_hz, reference.time_s, density.clip(0, None, out=density))


def _pieces(draws: Draws, margin: int) -> Iterator[tuple[int, int, slice]]:
    """The start and stop of each stretch in which fast motion changes, and the samples from which that is found."""
    near = widened(draws.varied, margin)
    for start, stop in tiles(near, wavelets.LONGEST_KEPT // 4):
        # Where a stretch has been cut in two, each part must see into the other.
        first = max(start - margin, 0) if start and near[start - 1] else start
        last = stop + margin if stop < near.size and near[stop] else stop
        # A few round lengths share their wavelets, and transform quickly.
        length = SLOW_PERIOD * fft.next_fast_len(-(-max(last - first, 2 * margin) // SLOW_PERIOD), real=True)
        first = max(min(first, near.size - length), 0)
        yield start, stop, slice(first, min(first + length, near.size))


class _Excerpt:
    """How draws change the `fast` highest wavelets' density between two samples, on the whole record's time steps."""

    def __init__(
        self, draws: Draws, dt_s: float, wavelet: str | None, start: int, stop: int, seen: slice, fast: int, steps: int
    ) -> None:
        samples, length = draws.reference.size, seen.stop - seen.start
        self._dt_s, self._wavelet, self._seen, self._fast = dt_s, wavelet, seen, fast
        self._steps = fft.next_fast_len(max(length // 128, 8 * length * steps // samples), real=True)
        self._shared = self._density(draws.reference[None, seen])
        own_edges = (seen.start + _edges(length, self._steps)).clip(start, stop)[:, None]
        edges = _edges(samples, steps)
        overlap = (np.minimum(own_edges[1:], edges[1:]) - np.maximum(own_edges[:-1], edges[:-1])).clip(0)
        touched = np.flatnonzero(overlap.any(axis=0))
        self.cells = slice(touched[0], touched[-1] + 1)
        self._shares = (overlap / np.diff(edges))[:, self.cells].copy()

    def change(self, draws: Draws) -> Floats:
        """(draw, wavelet, cell)"""
        window = draws.window(slice(0, len(draws)), self._seen.start, self._seen.stop)
        return (self._density(window) - self._shared) @ self._shares

    def _density(self, window: Floats) -> Floats:
        cosines = fft.dct(window - window.mean(axis=-1, keepdims=True), norm="ortho")
        highest = wavelets.kept_filter_bank(window.shape[-1], self._wavelet)[-self._fast :]
        return wavelets.band_densities(cosines, self._dt_s, highest, self._fast, self._steps)


def _edges(samples: int, steps: int) -> Floats:
    """Of the stretch about each of `steps + 1` times, in samples."""
    return ((np.arange(steps + 2) - 0.5) * samples / steps).clip(0, samples)


def _complementary(samples: int) -> Floats:
    """The Vorbis window."""
    return np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(samples) + 0.5) / samples) ** 2)


def _slow_change(draws: Draws, count: int) -> NDArray[np.complex128]:
    """(draw, k): Σ (draw − reference)[n]·exp(−iπk(n + ½)/N) for the first `count` k.

    Each sample is spread onto a coarse grid as a Gaussian, whose own transform is then divided out.
    """
    points = fft.next_fast_len(4 * count, real=True)
    coarse = np.zeros((len(draws), points))
    offsets = np.arange(-SPREAD_POINTS, SPREAD_POINTS + 1)
    for start, stop in tiles(draws.varied, bridge=SLOW_PERIOD):
        places = (np.arange(start, stop)[:, None] + 0.5) * points / (2 * draws.reference.size)
        nodes = np.rint(places).astype(int) + offsets
        weights = np.exp(-0.5 * ((nodes - places) / SPREAD) ** 2) / (SPREAD * np.sqrt(2 * np.pi))
        layout = (nodes - nodes[0, 0]).ravel(), np.arange(0, nodes.size + 1, offsets.size)
        spreading = sparse.csr_array((weights.ravel(), *layout))
        for rows, window in draws.windows(start, stop):
            coarse[rows, np.arange(nodes[0, 0], nodes[-1, -1] + 1)] += (
                window - draws.reference[start:stop]
            ) @ spreading
    return fft.rfft(coarse)[:, :count] * np.exp(2 * (np.pi * SPREAD * np.arange(count) / points) ** 2)
