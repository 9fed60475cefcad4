"""Training examples: simulations, damaged in the ways that recordings are, beside their true spectra."""

import numpy as np

from lightning_app.networks.spectral.context import Scene
from lightning_app.networks.spectral.targets import true_log_spectrum
from lightning_app.numerics.gaussian.grid import HOP, bounded, frame_count
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.records import Floats, InputError, Mask, Record

# How often each kind of damage comes, to a lone channel and to several.
KINDS = {
    "random": (0.21, 0.20),
    "gaps": (0.15, 0.10),
    "packets": (0.07, 0.21),
    "hole": (0.18, 0.30),
    "clip": (0.16, 0.11),
    "late": (0.11, 0.03),
    "early": (0.10, 0.03),
    "edge": (0.02, 0.02),
}


def example(
    simulation: Simulation, samples: int, rng: np.random.Generator, lost_ends: float = 0
) -> tuple[Scene, Floats]:
    """A damaged stretch of `samples`, and its ln S (channel, frame, knot) on each observation's scale."""
    channels = (simulation, *simulation.companions)
    values = np.stack([channel.values for channel in channels])
    log_spectra = np.stack([true_log_spectrum(channel) for channel in channels])
    for _ in range(100):
        first = rng.integers((simulation.values.size - samples) // HOP + 1)
        records = damaged(values[:, first * HOP :][:, :samples], simulation.dt_s, rng, lost_ends)
        if any(record.lost.any() for record in records) and all(map(_has_enough, records, values)):
            observations = tuple(Observation.of(record) for record in records)
            scales = np.array([observation.scale for observation in observations])[:, None, None]
            truth = log_spectra[:, first:][:, : frame_count(samples)] - 2 * np.log(scales)
            return Scene(observations), bounded(truth)
    raise InputError("a simulation is too short or too flat to train on")


def damaged(values: Floats, dt_s: float, rng: np.random.Generator, lost_ends: float = 0) -> list[Record]:
    """One kind of damage to (channel, time) or, less often, two: to all channels at once, to each, or to one.

    Besides that, all channels lose their start with the chance `lost_ends`, and likewise their end.
    """
    missing, clip = np.zeros(values.shape, bool), None
    chances = [shares[len(values) > 1] for shares in KINDS.values()]
    centred = values - np.median(values, axis=1, keepdims=True)
    energy = np.cumsum((centred**2).sum(0))
    for kind in rng.choice(list(KINDS), 1 + (rng.random() < 0.1), False, chances):
        if kind == "clip":
            share = 0.02 + 0.78 * rng.random() ** 1.8  # a seismometer near the source clips far below the peak
            reach = share * np.abs(centred).max() * rng.uniform(0.85, 1.15, 2)
            clip = (np.median(values) - reach[0], np.median(values) + reach[1]) if reach.all() else None
            continue
        severity, chance = rng.random(), rng.random()
        scattered = kind in ("random", "gaps", "packets")
        if chance < (0.65 if scattered else 0.1):
            missing |= np.stack([_lost(kind, severity, energy, dt_s, rng) for _ in values])
        else:
            struck = slice(None) if rng.random() < 0.5 else rng.integers(len(values))
            missing[struck] |= _lost(kind, severity, energy, dt_s, rng)
    for kind in ("late", "early"):
        if lost_ends and rng.random() < lost_ends:
            missing |= _lost(kind, 0, energy, dt_s, rng)
    return [Record(channel, dt_s, clip) for channel in np.where(missing, np.nan, values)]


def _lost(kind: str, severity: float, energy: Floats, dt_s: float, rng: np.random.Generator) -> Mask:
    """Strong shaking is what triggers recorders and breaks power and links, so some kinds follow the energy."""
    samples, time = energy.size, np.arange(energy.size)

    def when(low: float, high: float) -> int:
        return int(np.searchsorted(energy, rng.uniform(low, high) * energy[-1]))

    match kind:
        case "random":
            return lose(samples, "random", 0.02 + 0.8 * severity**0.7, rng)
        case "gaps":
            return lose(samples, "gaps", 0.04 + 0.74 * severity, rng, gaps=int(rng.triangular(1, 10, 18)))
        case "packets":
            size = 3 + 250 * rng.random() ** 1.3
            packet = np.searchsorted(np.cumsum(size * rng.uniform(0.5, 1.5, samples)) - size, time)
            return (rng.random(packet[-1] + 1) < 0.05 + 0.45 * severity)[packet]
        case "hole":
            middle = when(0.12, 0.88) if rng.random() < 0.78 else when(0, 0.06)
            half = rng.lognormal(np.log(np.clip(1 / dt_s, 50, 200)), 0.5)  # a lost packet or two, at most rates
            return np.abs(time - middle) < min(half, 0.2 * samples)
        case "late":
            return time < when(0.005, 0.5)
        case "early":
            return time >= when(0.6, 0.98)
    return time[:: rng.choice([1, -1])] < (0.02 + 0.4 * severity) * samples


def _has_enough(record: Record, whole: Floats) -> bool:
    observed = record.values[~record.lost]
    return observed.size >= max(16, 0.04 * record.values.size) and bool(np.ptp(observed) > 1e-4 * np.ptp(whole))
