"""New motions from a result's evolutionary spectrum: of one channel, or of a station's components together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lightning_app.analysis.channel import ChannelAnalysis
from lightning_app.analysis.ensemble import check_draws
from lightning_app.analysis.recording import mismatch
from lightning_app.numerics.ground_motion.compatible import coherent_phases, compatible_motions, steadied
from lightning_app.numerics.spectra import epsd
from lightning_app.numerics.spectra.cross import coherency
from lightning_app.numerics.spectra.representation import Phasors, random_phases
from lightning_app.records import MAX_VALUES, Floats, InputError, Recording

SOURCE_DRAWS = 64  # enough for a median response spectrum that is smoothed anyway
SOURCE_SAMPLES = 8_000_000  # in all of those draws, so a long record has fewer


def generate(result: ChannelAnalysis | Sequence[ChannelAnalysis], count: int = 20, seed: int = 0) -> Floats:
    """(count, time) new records with the result's mean evolutionary PSD, length and time step.

    Several channels give (count, channel, time), over the time that all cover and with the coherence and phase
    between them. Ground motion comes as acceleration, with the ensemble's shape of
    response spectrum and at rest at its end. Any other process comes in the record's units, about the record's mean.
    """
    channels = [result] if isinstance(result, ChannelAnalysis) else list(result)
    if reason := mismatch(channels) if channels else "there are none":
        raise InputError(f"these channels cannot be generated together: {reason}")
    check_draws(count, seed)
    values = sum(channel.record.values.size for channel in channels)
    if count * values > MAX_VALUES:
        raise InputError(f"ask for at most {MAX_VALUES // values:,} motions of this length, not {count:,}")
    # Mixed with the data, so that channels which are generated apart do not share their phases.
    for channel in channels:
        seed = int(channel.record.rng(seed).integers(2**63))
    rows = min(SOURCE_DRAWS, max(SOURCE_SAMPLES // values, 1), max(channel.drawn.distinct for channel in channels))
    parts = Recording(tuple(channel.record for channel in channels)).overlap
    sources = [_source(channel, rows)[:, part] for channel, part in zip(channels, parts, strict=True)]
    phases = coherent_phases(*coherency(sources, channels[0].record.dt_s)) if len(channels) > 1 else [random_phases]
    motions = [_motions(*each, count, seed) for each in zip(channels, sources, phases, strict=True)]
    return motions[0] if isinstance(result, ChannelAnalysis) else np.stack(motions, axis=1)


def _source(channel: ChannelAnalysis, rows: int) -> Floats:
    """The first draws, as the quantity that is generated."""
    draws = channel.drawn.unwrapped.draws(slice(min(rows, channel.drawn.distinct)))
    source = channel.acceleration(draws) if channel.record.acceleration_units else draws
    return np.broadcast_to(source, (rows, source.shape[1]))


def _motions(channel: ChannelAnalysis, source: Floats, phases: Phasors, count: int, seed: int) -> Floats:
    record, samples, distinct = channel.record, source.shape[1], source[: channel.drawn.distinct]
    # The result's own spectrum is of all of its time, and of what the sensor measured, drift included. The
    # synthesis is made for the default wavelet.
    if record.acceleration_units or samples < record.values.size or channel.wavelet:
        spectra = [epsd(draw, record.dt_s) for draw in distinct]
        spectrum = replace(spectra[0], density=np.mean([each.density for each in spectra], axis=0))
    else:
        spectrum = channel.epsd.spectrum
    size = (samples, record.dt_s, count, seed)
    if channel.record.acceleration_units is None:
        motions = compatible_motions(steadied(spectrum), *size, phases=phases) + source.mean()
        return record.circle.wrapped(motions) if record.circle else motions
    return compatible_motions(spectrum, *size, distinct, phases=phases)
