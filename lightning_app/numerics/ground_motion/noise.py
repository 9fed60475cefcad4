"""The noise before an earthquake, and the band of frequencies in which the earthquake stands above it."""

from typing import NamedTuple

import numpy as np
from scipy import fft, special

from lightning_app.numerics.ground_motion.kinematics import detrended
from lightning_app.records import Floats, Mask

SHORTEST_NOISE_S, LONGEST_NOISE_S = 5.0, 120.0
SIGNAL_S = (20.0, 600.0)  # the least and the most that is compared with the noise
LOWEST_HZ = 0.05  # strong shaking tilts a sensor, which the noise before it cannot show
# Ratios of amplitude. The first is the usual one in strong-motion processing.
USABLE_SNR, CLEAR_SNR = 3.0, 10.0
RISE = 2.0  # of the RMS, that counts as an arrival
QUIET = 0.2  # the most that noise may be of the signal's RMS
CORNERS_PER_OCTAVE = 12
# Shares of the velocity's energy in its strongest octave: what a filter may cut, and what still counts as a trough.
NEGLIGIBLE, TROUGH = 0.03, 0.2
BASELINE_BLOCK_S, BASELINE_S = 4.0, 60.0  # over which a level is averaged, and at most on either side of the shaking
SHORTEST_BASELINE_S = 1.0  # before the shaking, as a triggered record has
STEP_ERRORS = 6.0  # standard errors; the levels of a few overlapping blocks scatter more than they seem to
STEP_BY_CHANCE = 0.001  # with very few blocks, Student's t asks for more of them


def onset(values: Floats) -> int:
    """The first arrival's sample, or one near 0 if the record grows from its start.

    Akaike's criterion finds the greatest change of variance before the peak, which may be the S wave. So the search
    is repeated on what comes before, until that is steady.
    """
    stop = int(np.abs(values - np.median(values)).argmax()) + 1
    while stop > 32:
        energy = np.cumsum(detrended(values[:stop]) ** 2)
        before = np.arange(16, stop - 15)
        early = energy[before - 1] / before + 1e-300
        late = (energy[-1] - energy[before - 1]) / (stop - before) + 1e-300
        criterion = np.where(late > early, before * np.log(early) + (stop - before) * np.log(late), np.inf)
        best = criterion.argmin()
        if late[best] < RISE**2 * early[best]:
            break
        stop = int(before[best])
    return stop


class SignalBand(NamedTuple):
    """`high_hz` is None where the signal is above the noise up to the recorder's own filter."""

    low_hz: float
    high_hz: float | None
    at_the_floor: bool


def signal_band(values: Floats, dt_s: float, arrival: int) -> SignalBand | None:
    """The lowest and highest usable frequency of one acceleration record; None if it starts with too little noise."""
    first = max(0, arrival - round(LONGEST_NOISE_S / dt_s))
    noise = values[first : arrival - (arrival - first) // 20]
    if noise.size < max(SHORTEST_NOISE_S / dt_s, 64) or not np.ptp(noise[: noise.size // 2]):
        return None
    later = detrended(values[noise.size + first :][: round(SIGNAL_S[1] / dt_s)])
    energy = np.cumsum(later**2)
    signal = later[: max(int(np.searchsorted(energy, 0.95 * energy[-1])), round(SIGNAL_S[0] / dt_s))]
    noise = detrended(noise)
    if noise.std() > QUIET * signal.std():
        return None

    # A short stretch of noise says nothing of periods longer than itself, so it earns no corner below the usual one.
    lowest_hz = float(np.clip(1 / (noise.size * dt_s), LOWEST_HZ, 2 * LOWEST_HZ))
    if (octaves := np.log2(0.4 / dt_s / lowest_hz)) < 4:
        return None
    frequency_hz = lowest_hz * 2 ** (np.arange(CORNERS_PER_OCTAVE * octaves) / CORNERS_PER_OCTAVE)
    power = _octave_power(signal, tapered(signal.size, 0.05), dt_s, frequency_hz)
    snr = np.sqrt(power / (_octave_power(noise, tapered(noise.size, 0.5), dt_s, frequency_hz) + 1e-300))

    # From the outermost frequencies that are clearly signal, so that a dip between two modes cuts off neither.
    clear = np.flatnonzero(snr >= min(CLEAR_SNR, snr.max()))
    noisy = np.flatnonzero(snr < USABLE_SNR)
    below, above = noisy[noisy < clear[0]], noisy[noisy > clear[-1]]
    # A filter's slope must not reach the signal, as it would if that were one narrow band.
    share = np.cumsum((power * frequency_hz)[clear[0] : clear[-1] + 1])
    core_hz = frequency_hz[clear[0] + np.searchsorted(share, np.multiply([0.01, 0.99], share[-1]))]
    low_hz = max(lowest_hz, min(frequency_hz[below[-1]], core_hz[0] / 2)) if below.size else lowest_hz
    high_hz = max(frequency_hz[above[0]], 2 * core_hz[1]) if above.size else np.inf
    top_hz = float(f"{high_hz:.3g}") if high_hz < frequency_hz[-1] else None
    return SignalBand(float(f"{low_hz:.3g}"), top_hz, at_the_floor=bool(low_hz == lowest_hz))


def slow_corners(values: Floats, dt_s: float, usual_hz: float, lowest_hz: float) -> tuple[float, float]:
    """For one acceleration record: the highest corner that keeps its velocity, and the lowest that does no harm.

    Below an earthquake's own frequencies its velocity dies away, whereas that of noise, tilt or fills keeps growing.
    So a corner may go down to the trough between the two, and stays the usual one where there is none.
    """
    lowest_hz = max(lowest_hz, 1.5 / (values.size * dt_s))  # lower down, the lost trend looks like a trough
    if not lowest_hz < usual_hz < 0.2 / dt_s:
        return usual_hz, usual_hz
    steps = (np.log2(np.array([0.3 / dt_s, lowest_hz]) / usual_hz) * CORNERS_PER_OCTAVE).astype(int)
    frequency_hz = usual_hz * 2 ** (np.arange(steps[1], steps[0]) / CORNERS_PER_OCTAVE)
    energy = _octave_power(values, tapered(values.size, 0.02), dt_s, frequency_hz) / frequency_hz
    share = energy[::-1] / (np.maximum.accumulate(energy[::-1]) + 1e-300)
    candidates_hz, share = frequency_hz[::-1][steps[0] - 1 :], share[steps[0] - 1 :]  # from the usual one down
    if share.min() > TROUGH:
        return usual_hz, usual_hz
    calm_hz = candidates_hz[share <= max(NEGLIGIBLE, share.min())]
    return float(f"{calm_hz[0]:.3g}"), float(f"{calm_hz[-1]:.3g}")


def baseline_step(values: Floats, seen: Mask, dt_s: float, arrival: int | None) -> tuple[int, float] | None:
    """The sample and the size of a step between one record's levels before and after the shaking, as a tilt leaves.

    A drift is common to both sides, and is no step. The step is put at the peak, since only its size can be known.
    """
    block, reach = round(BASELINE_BLOCK_S / dt_s), round(BASELINE_S / dt_s)
    arrival = onset(values) if arrival is None else arrival
    energy = np.cumsum(np.diff(values) ** 2)
    calm = int(np.searchsorted(energy, 0.95 * energy[-1])) if energy.size else 0
    sides = (max(arrival - reach, 0), arrival), (calm, min(calm + reach, values.size))
    starts = [
        [at for at in range(a, b - block + 1, block // 2 or 1) if seen[at : at + block].mean() > 0.5] for a, b in sides
    ]
    blocks, doubt = [values[at : at + block] for side in starts for at in side], 0.0
    if not starts[0]:  # a triggered record's first moments, whose level may be out by as much as they swing
        first = slice(min(block, max(arrival, round(SHORTEST_BASELINE_S / dt_s))))
        blocks, starts[0] = [values[first], *blocks], [0]
        doubt = values[first].std() if seen[first].all() else np.inf
    if blocks[0].size < 8 or len(starts[1]) < 3:
        return None
    # A squared Hann window lets next to nothing of the coda's swings into a block's mean.
    levels = np.array([np.average(each, weights=np.hanning(each.size) ** 2) for each in blocks])
    places = np.concatenate(starts)
    design = np.column_stack([np.ones(places.size), places / values.size, places >= calm])
    fitted = np.linalg.lstsq(design, levels)[0]
    variance = np.sum((levels - design @ fitted) ** 2) / (places.size - 3) * np.linalg.inv(design.T @ design)[2, 2]
    errors = max(STEP_ERRORS, special.stdtrit(places.size - 3, 1 - STEP_BY_CHANCE / 2))
    if fitted[2] ** 2 <= errors**2 * variance + doubt**2:
        return None
    return arrival + int(np.abs(values[arrival:] - levels[0]).argmax()), float(fitted[2])


def tapered(samples: int, share: float) -> Floats:
    """A window that rises over this share of each end."""
    from_end = np.minimum(np.arange(samples), np.arange(samples)[::-1]) + 0.5
    return np.sin(np.pi / 2 * (from_end / (share * samples)).clip(None, 1)) ** 2


def _octave_power(values: Floats, window: Floats, dt_s: float, frequency_hz: Floats) -> Floats:
    """The mean periodogram over the octave round each frequency."""
    padded = fft.next_fast_len(max(values.size, round(8 / frequency_hz[0] / dt_s)), real=True)
    periodogram = np.abs(fft.rfft(values * window, padded)) ** 2 / (window @ window)
    edges = np.searchsorted(fft.rfftfreq(padded, dt_s), np.outer(frequency_hz, [2**-0.5, 2**0.5]))
    return np.array([periodogram[start:stop].mean() for start, stop in edges])
