"""Stationary spectra of a record or an ensemble: the power spectral density and the Fourier amplitude."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from lightning_app.numerics.draws import CHUNK_SAMPLES, TILE_SAMPLES, Draws, as_draws, tiles
from lightning_app.records import Floats, InputError

BANDS_PER_OCTAVE = 12
SEGMENT_S = 5.12
MIN_SEGMENT_SAMPLES = 256
MAX_SEGMENT_SAMPLES = 2**16  # of one that is chosen, since every draw's PSD is kept
MEANS_SHARE = 0.03  # of the variance, which may be lost with the segments' means
SLOW_BIN = 3  # a peak below this bin cannot be told from one still slower
RESOLVED_BIN = 7  # from here, the next bin is within about a tenth of the peak's frequency
SHOULDER = 0.15  # two bins from its top, a resolved peak keeps this share of its height; a pure line keeps under 0.04


class Spectrum(NamedTuple):
    """A one-sided density per Hz, of shape (..., frequency)."""

    frequency_hz: Floats
    density: Floats


def chunks(rows: Floats, samples: int = CHUNK_SAMPLES) -> Iterator[Floats]:
    """(row, time) values a few rows at a time, so that work arrays stay small however many rows there are."""
    step = max(1, samples // rows.shape[-1])
    return (rows[start : start + step] for start in range(0, len(rows), step))


def psd(values: ArrayLike | Draws, dt_s: float, segment_s: float | None = None) -> Spectrum:
    """One-sided Welch PSD of (..., time) samples, in their units squared per Hz.

    Hann segments overlap by half, and each loses its mean.

    Args:
        values: A record or an ensemble.
        dt_s: The time step.
        segment_s: The segment length. By default, `segment_for` the first record.
    """
    return Spectrum(*welch([as_draws(values, dt_s)], dt_s, segment_s, power))


def usual_segment_s(samples: int, dt_s: float) -> float:
    """5.12 s or a quarter of the record, whichever is shorter, but at least 256 samples. Scores always use it."""
    return min(samples, max(MIN_SEGMENT_SAMPLES, min(round(SEGMENT_S / dt_s), samples // 4))) * dt_s


def quarter_s(samples: int, dt_s: float) -> float:
    """The longest segment of which a record holds enough to average."""
    return max(samples // 4, 2) * dt_s


def segment_for(values: ArrayLike, dt_s: float) -> float:
    """The Welch segment, in seconds, for one complete record.

    It is the usual one, unless that loses variance or has the peak in its lowest bins. Then it grows until the
    variance is held and the peak is resolved, but not past a quarter of the record: longer ones only add noise.
    """
    record = as_draws(values, dt_s).reference
    segment = round(usual_segment_s(record.size, dt_s) / dt_s)
    longest = min(record.size // 4, MAX_SEGMENT_SAMPLES)
    lengthened = False
    while segment < longest and np.ptp(record) > 0:
        density = psd(record, dt_s, segment * dt_s).density
        top = int(density.argmax())
        means = record[: record.size // segment * segment].reshape(-1, segment).mean(axis=1)
        held = means.var() <= MEANS_SHARE * record.var()
        shoulders = density.take([top - 2, top + 2], mode="clip").mean()
        resolved = top >= RESOLVED_BIN and shoulders >= SHOULDER * density[top]
        if held and (resolved if lengthened else top >= SLOW_BIN):
            break
        segment, lengthened = min(fft.next_fast_len(segment * 3 // 2, real=True), longest), True
    return segment * dt_s


def power(transform: NDArray) -> Floats:
    return transform.real**2 + transform.imag**2


def hann(samples: int) -> Floats:
    return np.hanning(samples + 1)[:-1]


def welch(
    channels: Sequence[Draws],
    dt_s: float,
    segment_s: float | None,
    product: Callable[..., NDArray],
    window: Callable[[int], Floats] = hann,
) -> tuple[Floats, NDArray]:
    """Frequencies, and (..., frequency) a `product` of the channels' transforms, averaged over segments as a density.

    The segments in which no draw departs from the reference are transformed only once.
    """
    first = channels[0]
    if segment_s is None:
        segment_s = segment_for(first.reference, dt_s)
    elif not 1.5 * dt_s <= segment_s < np.inf:
        raise InputError(f"a Welch segment must span at least 2 samples ({2 * dt_s:g} s), not {segment_s} s")
    segment = min(round(segment_s / dt_s), first.reference.size)
    step = segment - segment // 2
    taper = window(segment)

    def summed(stretches: Sequence[Floats]) -> NDArray:
        pieces = [sliding_window_view(x, segment, axis=-1)[..., ::step, :] for x in stretches]
        return product(*(fft.rfft((x - x.mean(axis=-1, keepdims=True)) * taper) for x in pieces)).sum(axis=-2)

    varied = np.logical_or.reduce([channel.varied for channel in channels])
    touched = np.asarray(sliding_window_view(varied, segment)[::step].any(axis=-1))
    kind = summed([channel.reference[:segment] for channel in channels])
    total = np.zeros((len(first), kind.size), kind.dtype)
    for start, stop in tiles(~touched, CHUNK_SAMPLES // step):
        total += summed([channel.reference[start * step : (stop - 1) * step + segment] for channel in channels])
    for start, stop in tiles(touched, TILE_SAMPLES // step):
        for parts in zip(*(c.windows(start * step, (stop - 1) * step + segment) for c in channels), strict=True):
            rows = parts[0][0]
            total[rows] += summed([stretch for _, stretch in parts])
    total *= dt_s / (touched.size * taper @ taper)
    total[:, 1 : (segment + 1) // 2] *= 2  # all but 0 Hz and the Nyquist frequency have a negative twin
    return fft.rfftfreq(segment, dt_s), total.reshape(*first.shape, -1)


def in_bands(frequency_hz: Floats, values: Floats, per_octave: int = BANDS_PER_OCTAVE) -> tuple[Floats, Floats]:
    """The means of rising frequencies, and of (..., frequency) values, over each band that holds any."""
    starts = np.flatnonzero(np.diff(np.floor(per_octave * np.log2(frequency_hz)), prepend=-np.inf))
    counts = np.diff(starts, append=frequency_hz.size)
    return np.add.reduceat(frequency_hz, starts) / counts, np.add.reduceat(values, starts, axis=-1) / counts


def peak(frequency_hz: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The frequency of the highest of (..., frequency) values, on a parabola through its neighbours, and that value."""
    top = values.argmax(axis=-1, keepdims=True)
    places = np.clip(top + np.array([-1, 0, 1]), 0, frequency_hz.size - 1)
    before, highest, after = np.moveaxis(np.take_along_axis(values, places, axis=-1), -1, 0)
    shift = quotient(after - before, 2 * (2 * highest - before - after))
    return np.interp(top[..., 0] + shift, np.arange(frequency_hz.size), frequency_hz), highest


def quotient(above: ArrayLike, below: ArrayLike, otherwise: float = 0.0) -> NDArray:
    """One over the other, and `otherwise` where that is 0, as it is for a dead channel."""
    return np.where(np.equal(below, 0), otherwise, np.divide(above, np.where(np.equal(below, 0), 1, below)))
