"""Choosing a channel's correction, once for all its draws."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightning_app.analysis.ensemble import Ensemble
from lightning_app.analysis.processing.steps import Correction, Processing, lowest_shown_hz
from lightning_app.analysis.settings import Measuring
from lightning_app.numerics.ground_motion import kinematics, noise
from lightning_app.numerics.ground_motion.intensity import HIGHPASS_HZ, check_corner
from lightning_app.records import Floats, Mask, Record, spans

LONGEST_S = 1800.0  # of a record, round its peak, that the choices look at
TRIAL_DRAWS = 8
FILL_DRIFT = 0.1  # of the peak displacement: how far the fills may move it before a filter is needed
DRIFT = 1.1  # how much larger than it need be the displacement of a corrected record may come out
SEEN_NOISE_SHARE, LONG_GAP_S = 0.25, 0.5
STRONG_M_S = 0.02  # a PGV far above that of any sensor's noise
MOST_LOWERED = 4  # times


def needed(channel: Ensemble) -> Correction:
    """What one channel's own data call for."""
    (record,) = channel.recording
    if record.source.corrected and record.response is None:
        return _least_further(channel)
    sensor_hz = lowest_shown_hz(record)
    draws, seen, arrival = excerpt(channel, TRIAL_DRAWS)
    kept = _without_gaps_in_the_noise(draws[0], seen, record.dt_s, arrival)
    values, seen = draws[0, kept], seen[kept]
    arrival = noise.onset(values) if arrival is None else int(kept[:arrival].sum())
    band = noise.signal_band(values, record.dt_s, arrival)
    if band is None or seen[:arrival].mean() < SEEN_NOISE_SHARE:
        usual = Correction("default", max(min(HIGHPASS_HZ, 0.02 / record.dt_s), sensor_hz))
    else:
        usual = Correction("noise", band.low_hz, band.high_hz, at_the_floor=band.at_the_floor)
    return _sparing_slow_motion(usual, record, draws, sensor_hz)


def for_all(corrections: Sequence[Correction]) -> Correction:
    """One that serves each of several channels: the narrowest band, unless it cuts one's long periods needlessly."""
    most = max(corrections, key=lambda each: (each.highpass_hz, each.basis == "levelled"))
    if slow_hz := [each.highpass_hz for each in corrections if each.basis == "motion"]:
        highpass_hz = max(min(slow_hz), *(each.lowest_hz or each.highpass_hz for each in corrections))
        most = Correction("motion", highpass_hz) if highpass_hz < most.highpass_hz else most
    lowpass_hz = min((each.lowpass_hz for each in corrections if each.lowpass_hz), default=None)
    return replace(most, lowpass_hz=lowpass_hz if most.highpass_hz else None, lowest_hz=None)


def overruled(correction: Correction, settings: Measuring, dt_s: float) -> Correction:
    """With the corners that the user set."""
    if settings.highpass_hz is None and settings.lowpass_hz is None:
        return correction
    highpass_hz = settings.highpass_hz or correction.highpass_hz or HIGHPASS_HZ
    lowpass_hz = settings.lowpass_hz or correction.lowpass_hz
    check_corner(highpass_hz, min(0.5 / dt_s, settings.lowpass_hz or np.inf))
    return Correction("given", highpass_hz, lowpass_hz if lowpass_hz and lowpass_hz > highpass_hz else None)


def excerpt(channel: Ensemble, count: int) -> tuple[Floats, Mask, int | None]:
    """The first draws as uncorrected acceleration, which samples were observed, and where the noise is known to end.

    They run from the first observed sample, or from the noise before the event to the end of its window.
    """
    (record,) = channel.recording
    first_seen = int(record.missing[:-2].argmin()) if record.values.size > 2 else 0
    if window := record.window:
        part = slice(max(first_seen, window.noise[0]), window.stop)
    else:
        values, half = channel.draws(slice(1))[0], round(LONGEST_S / 2 / record.dt_s)
        peak = int(np.abs(values - values.mean()).argmax())
        part = slice(max(first_seen, peak - half), peak + half + 2)
    draws = np.array([channel.draws(slice(k, k + 1))[0, part].copy() for k in range(min(count, channel.distinct))])
    draws = kinematics.differentiate(draws, record.dt_s) if record.quantity == "velocity" else draws
    return kinematics.detrended(draws), ~record.lost[part], window and max(window.noise[1] - part.start, 0)


def _without_gaps_in_the_noise(values: Floats, seen: Mask, dt_s: float, arrival: int | None) -> Mask:
    """A long gap's fill allows for shaking that nobody saw, and is no sample of the noise."""
    kept, gaps = np.ones_like(seen), spans(~seen)
    for start, stop in gaps[np.diff(gaps)[:, 0] * dt_s >= LONG_GAP_S]:
        kept[start:stop] = False
    if arrival is None:
        arrival = np.flatnonzero(kept)[noise.onset(values[kept]) - 1] if kept.any() else 0
    kept[arrival:] = True
    return kept


def _sparing_slow_motion(usual: Correction, record: Record, draws: Floats, least_hz: float) -> Correction:
    """With a lower corner where the usual one would cut into the motion, as into a near-fault pulse."""
    usual_hz, mean = usual.highpass_hz, draws.mean(axis=0)
    # Weak motion may owe its long periods to noise, which has troughs by chance. A sensor that clipped has its own.
    strong = record.seismic and np.abs(kinematics.Filtered(mean, record.dt_s, usual_hz).velocity).max() >= STRONG_M_S
    if not strong or usual_hz > HIGHPASS_HZ or record.sensor.transient_below_hz:
        return usual
    enough_hz, lowest_hz = noise.slow_corners(mean, record.dt_s, usual_hz, max(usual_hz / MOST_LOWERED, least_hz))
    basis = "motion" if enough_hz < usual_hz else usual.basis
    return replace(usual, basis=basis, highpass_hz=enough_hz, lowest_hz=lowest_hz)


def _least_further(channel: Ensemble) -> Correction:
    """For a provider's corrected record: the least correction with which neither it nor its fills drift."""
    (record,) = channel.recording
    draws = channel.draws(slice(min(TRIAL_DRAWS, channel.distinct)))
    provider_hz = record.source.highpass_hz or 0.0
    usual = Correction("need", max(HIGHPASS_HZ, provider_hz))
    top_hz = _sparing_slow_motion(usual, record, excerpt(channel, TRIAL_DRAWS)[0], provider_hz / 2).highpass_hz
    lower_hz = (usual.highpass_hz / share for share in (8, 4, 2))
    filters = [Correction("need", corner_hz) for corner_hz in (*(hz for hz in lower_hz if hz < top_hz), top_hz)]

    def displacement(correction: Correction) -> Floats:
        return Processing(record, correction).motion(draws).displacement

    spread = FILL_DRIFT * np.abs(displacement(filters[-1])).max(axis=-1).mean()
    # What lies far below the provider's own corner came from rounding the file's numbers.
    most = DRIFT * np.abs(displacement(Correction("need", provider_hz / 2))).max() if provider_hz else np.inf
    if len(draws) > 1 or not record.lost.any():  # one draw of a damaged record shows nothing of the spread
        for correction in (Correction("levelled" if _drifts(record, draws) else "provider"), *filters):
            found = displacement(correction)
            if found.std(axis=0).max() <= spread and np.abs(found).max() <= most:
                return correction
    return filters[-1]


def _drifts(record: Record, draws: Floats) -> bool:
    """Whether integration from rest runs away. A permanent offset, after which the ground is still, does not."""
    as_it_is, levelled = (Processing(record, Correction(basis)).motion(draws) for basis in ("provider", "levelled"))
    # Over the middle and the last fifth. A steady drift grows by 0.4 of its last value between them, or more.
    fifths = np.array_split(as_it_is.displacement.mean(axis=0), min(5, record.values.size))
    middle, last, least = fifths[len(fifths) // 2].mean(), fifths[-1].mean(), np.abs(levelled.displacement).max()
    too_large = np.abs(as_it_is.displacement).max() > DRIFT * least
    return bool(too_large and abs(last) > (DRIFT - 1) * least and abs(last - middle) > 0.25 * abs(last))
