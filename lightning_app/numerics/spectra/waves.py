"""Sea states: the band in which waves are measured, and their height and periods within it."""

from itertools import pairwise

import numpy as np

from lightning_app.numerics.draws import Draws
from lightning_app.numerics.spectra.stationary import Spectrum, in_bands, peak, psd, quarter_s, quotient
from lightning_app.records import Floats

Band = tuple[float, float]

OCEAN_HZ = (0.03, 0.5)  # as wave buoys have it. Below lie tide, surge and infragravity waves
SEGMENT_CYCLES = 3.84  # of the band's lowest frequency: 128 s at sea. With longer segments, chance picks the peak
SLOWEST_DT_S = 5.0  # at longer steps a record shows no wind waves
FASTEST_PEAK_HZ = 5.0  # of the smallest tank's waves; above it lie hum and vibration
# Faster waves are a model's, whose basin has seiches where the sea has swell. A slow logger shows a bay's chop, though.
TANK_CENTRE_HZ, FIELD_DT_S, SWELL_SHARE = 0.4, 0.06, 0.1
TANK_DT_S = 0.1  # the longest step of a tank's logger; in the field they sample at up to 16 Hz
LINE_BINS, LINE_SHARE = 2, 0.9  # on each side of a seiche, which hold so much of the energy within an octave of it
BELOW_CENTRE, ABOVE_CENTRE = 4, (3, 6)  # times the middle of the strongest octave; the least and the most
HELD_SHARE = 0.995  # of the energy, below the band's top: that is 0.5 Hz for a fully developed sea of 8 s
SHORTEST_CHOP_HZ = 1.0  # up to which a wind sea may ride on any swell
BANDS_PER_OCTAVE = 6
NOISE_SHARES = (0.45, 0.6, 0.8)  # of the Nyquist frequency: two stretches that are alike where noise sets the level
FLAT = 1.5  # times; the tail of a wave spectrum falls by 3 or more between them
OVER_NOISE = 2.0  # where the waves are as strong as the noise
SEA_STATE_S = 1800.0
LEAST_SHARE = 2 / 3  # of that, for the record's last stretch to count; 20 minutes are the field's other custom


def wave_band_hz(values: Floats, dt_s: float) -> Band | None:
    """For one complete record: where its waves lie, without tide, surge and noise. None if it is sampled too slowly."""
    if dt_s > SLOWEST_DT_S:
        return None
    (low_hz, high_hz), nyquist_hz = OCEAN_HZ, 0.5 / dt_s
    spectrum = psd(values, dt_s, wave_segment_s(OCEAN_HZ, values.size, dt_s))
    noise = _noise_level(spectrum, nyquist_hz)
    bins_hz, density = spectrum
    clear = np.interp(bins_hz, *in_bands(bins_hz[1:], density[1:], BANDS_PER_OCTAVE)) > OVER_NOISE * noise
    energy = (density - noise).clip(0) * clear
    # A seiche is left out where there are waves far above it. Regular waves are one line too, but have none.
    if seiche_hz := _line_hz(values, dt_s, low_hz / 2, TANK_CENTRE_HZ if dt_s <= TANK_DT_S else low_hz):
        far_above = (bins_hz > BELOW_CENTRE * seiche_hz) & (bins_hz <= FASTEST_PEAK_HZ)
        if energy[far_above].sum() > SWELL_SHARE * energy[bins_hz >= low_hz].sum():
            low_hz = max(low_hz, 2 * seiche_hz)
    below = np.cumsum(energy * (bins_hz >= low_hz))

    def energy_below(frequency_hz: Floats | float) -> Floats:
        return np.interp(frequency_hz, bins_hz, below)

    # By the energy in an octave, since the density itself is largest in any drift or seiche.
    in_octave = (energy_below(bins_hz * 2**0.5) - energy_below(bins_hz / 2**0.5)) * (bins_hz <= FASTEST_PEAK_HZ)
    if not in_octave.any():
        return low_hz, nyquist_hz
    centre_hz = bins_hz[in_octave.argmax()]
    has_swell = dt_s > FIELD_DT_S and energy_below(centre_hz / BELOW_CENTRE) > SWELL_SHARE * below[-1]
    if centre_hz > TANK_CENTRE_HZ and not has_swell:
        low_hz = max(low_hz, centre_hz / BELOW_CENTRE)
    least_hz, most_hz = np.maximum(np.multiply(ABOVE_CENTRE, centre_hz), (high_hz, SHORTEST_CHOP_HZ))
    high_hz = max(least_hz, bins_hz[below.searchsorted(HELD_SHARE * energy_below(most_hz))].item())
    if noise:
        high_hz = min(high_hz, bins_hz[clear].max() * 2 ** (1 / BANDS_PER_OCTAVE))
    return float(f"{low_hz:.2g}"), min(float(f"{high_hz:.2g}"), nyquist_hz)


def _line_hz(values: Floats, dt_s: float, low_hz: float, high_hz: float) -> float:
    """The strongest frequency in a range if it is one line in the whole record's spectrum, as no swell is; or 0."""
    bins_hz = np.fft.rfftfreq(values.size, dt_s)
    power = np.abs(np.fft.rfft((values - values.mean()) * np.hanning(values.size))) ** 2
    top = int(np.argmax(power * ((bins_hz >= low_hz) & (bins_hz <= high_hz))))
    if top <= 2 * LINE_BINS:  # in so few cycles, anything is a line
        return 0.0
    is_line = power[top - LINE_BINS : top + LINE_BINS + 1].sum() > LINE_SHARE * power[top // 2 : 2 * top].sum()
    return float(bins_hz[top]) if is_line else 0.0


def _noise_level(spectrum: Spectrum, nyquist_hz: float) -> float:
    """The density of a sensor's white noise; 0 if the spectrum still falls at its top."""
    edges = np.searchsorted(spectrum.frequency_hz, np.multiply(NOISE_SHARES, nyquist_hz))
    _, lower, upper, _ = np.split(spectrum.density, edges)
    is_flat = lower.size and upper.size and np.median(lower) < FLAT * np.median(upper)
    return float(np.median(upper)) if is_flat else 0.0


def wave_segment_s(band_hz: Band, samples: int, dt_s: float) -> float:
    """The Welch segment that keeps what lies below the band out of it."""
    return min(max(round(SEGMENT_CYCLES / band_hz[0] / dt_s), 2) * dt_s, quarter_s(samples, dt_s))


def wave_measures(spectrum: Spectrum, band_hz: Band) -> dict[str, Floats]:
    """From a band of a (..., frequency) PSD: the moments m0, m1 and m2 in Hz, Hm0 = 4√m0, Tp, and Tz = √(m0 / m2).

    There are none if the band holds none of the PSD's frequencies.
    """
    inside = (spectrum.frequency_hz >= band_hz[0]) & (spectrum.frequency_hz <= band_hz[1])
    if not inside.any():
        return {}
    frequency_hz, density = spectrum.frequency_hz[inside], spectrum.density[..., inside]
    m0, m1, m2 = (density @ frequency_hz**order * spectrum.frequency_hz[1] for order in range(3))
    peak_hz, _ = peak(frequency_hz, density)
    return {"m0": m0, "m1": m1, "m2": m2, "hm0": 4 * np.sqrt(m0), "tp": 1 / peak_hz, "tz": np.sqrt(quotient(m0, m2))}


def half_hours(samples: int, dt_s: float) -> list[tuple[int, int]]:
    """The start and stop of each from the first sample; none unless there are at least two."""
    count = int(samples * dt_s / SEA_STATE_S + 1 - LEAST_SHARE + 1e-9)
    edges = np.minimum(np.round(np.arange(count + 1) * SEA_STATE_S / dt_s), samples).astype(int).tolist()
    return list(pairwise(edges)) if count > 1 and dt_s <= SLOWEST_DT_S else []


def sea_states(draws: Draws, dt_s: float, segment_s: float, band_hz: Band) -> dict[str, Floats]:
    """`wave_measures` as (..., half hour)."""
    segment_s = min(segment_s, LEAST_SHARE * SEA_STATE_S / 4)
    spectra = (psd(draws.during(*ends), dt_s, segment_s) for ends in half_hours(draws.reference.size, dt_s))
    states = [wave_measures(spectrum, band_hz) for spectrum in spectra]
    return {name: np.stack([state[name] for state in states], axis=-1) for name in (states[0] if states else ())}
