"""Telling ambient noise from a record that holds an earthquake, or a shake table's motion.

Levels are root mean squares over blocks of time. The limits lie between those of real noise and of real earthquakes.
"""

from dataclasses import replace

import numpy as np

from lightning_app.analysis.processing.steps import is_continuous
from lightning_app.numerics.ground_motion.arrivals import band_passed, mean_squares
from lightning_app.records import Fault, Flag, Floats, Limit, Record, Recording

BLOCK_S, BLOCK_SAMPLES = 2.0, 16  # the least of each
SLOW_BLOCK_S = 60.0  # which shows a distant earthquake's surface waves
FEWEST_BLOCKS = 10
STRETCH_S = 7200.0  # over which noise keeps its level; it changes with the weather and the time of day
OVER_MEDIAN = 4.0  # noise of one narrow band swells nearly so far by chance
# The largest level over the lowest tenth, by duration. A short record may be shaking from end to end.
DURATIONS_S, OVER_LOWEST = (30.0, 120.0, 600.0), (3.0, 5.0, 10.0)
FAINT_M_S2, FAINT_ALLOWANCE = 1e-3, 2.5  # a quiet site's noise has bursts from traffic and wind, too weak to matter
STRONG_M_S2 = 0.2  # a peak that noise does not reach
TONE_KURTOSIS = 1.8  # a sine's is 1.5, and that of noise 3


def with_ambient(recording: Recording) -> Recording:
    """With its channels flagged if all are noise. Where they were meant to show an earthquake, that is a fault."""
    sensors = [record for record in recording if record.quantity != "unknown" and not record.faults]
    if not all(map(_may_be_noise, sensors)) or not all(map(_is_noise, sensors)):
        return recording
    flagged = {record: record.flagged(_flag(record)) for record in sensors}
    return replace(recording, channels=tuple(flagged.get(record, record) for record in recording))


def is_steady(record: Record) -> bool:
    """Whether nothing in it rises above the rest by more than noise does."""
    return _is_steady(record, _passed(record))


def _may_be_noise(record: Record) -> bool:
    """Not if the earthquake has been found in it, or a provider or the user has picked it out."""
    picked = record.source.corrected or (record.source.as_chosen and record.event.is_known)
    return not (record.window or picked or record.missing.all())


def _is_noise(record: Record) -> bool:
    if record.seismic and _peak_m_s2(record) > STRONG_M_S2:
        return False
    if record.clipped.any() and not is_continuous(record):  # clipping makes any shaking look weak and steady
        return False
    passed = _passed(record)
    observed = passed[~record.missing]
    is_tone = np.mean(observed**4) <= TONE_KURTOSIS * np.mean(observed**2) ** 2
    may_hum = record.source.raw and is_continuous(record)  # as a station beside a pump does
    return (may_hum or not is_tone) and _is_steady(record, passed)


def _flag(record: Record) -> Flag:
    if not (record.seismic and record.event.is_known):
        return Flag(Limit.AMBIENT_NOISE)
    levels = _levels(record, _passed(record))
    return Flag(Fault.NO_SIGNAL, {"snr": float(levels.max() / np.median(levels))})


def _is_steady(record: Record, passed: Floats) -> bool:
    levels, duration_s = _levels(record, passed), record.values.size * record.dt_s
    if levels.size < FEWEST_BLOCKS:
        return False
    faint = is_continuous(record) and (not record.seismic or _peak_m_s2(record) < FAINT_M_S2)
    allowance = FAINT_ALLOWANCE if faint else 1.0
    over_lowest = np.interp(np.log(duration_s), np.log(DURATIONS_S), OVER_LOWEST)
    count = int(np.ceil(duration_s / STRETCH_S))
    stretches = [*np.array_split(levels, count), *np.array_split(_slow_levels(record), count)]
    return all(
        each.max() <= allowance * min(OVER_MEDIAN * np.median(each), over_lowest * np.quantile(each, 0.1))
        for each in stretches
        if each.size >= FEWEST_BLOCKS
    )


def _passed(record: Record) -> Floats:
    return band_passed(record.values, record.dt_s, record.quantity == "velocity")


def _levels(record: Record, passed: Floats) -> Floats:
    power = mean_squares(passed, ~record.missing, max(round(BLOCK_S / record.dt_s), BLOCK_SAMPLES))
    return np.sqrt(power[power > 0])


def _slow_levels(record: Record) -> Floats:
    """Of the samples as they were recorded."""
    block = max(round(SLOW_BLOCK_S / record.dt_s), BLOCK_SAMPLES)
    spreads = record.values[: record.values.size // block * block].reshape(-1, block).std(axis=1)
    return spreads[spreads > 0]


def _peak_m_s2(record: Record) -> float:
    acceleration = np.diff(record.values) / record.dt_s if record.quantity == "velocity" else record.values
    known = acceleration[~np.isnan(acceleration)]
    return float(np.ptp(known) / 2) if known.size else np.inf
