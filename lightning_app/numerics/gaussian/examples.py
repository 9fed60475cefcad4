"""Training examples: simulations, damaged in the ways that records are, beside their true spectra."""

import numpy as np

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.gaussian.conditioning import Observation
from lightning_app.numerics.gaussian.grid import HOP, bounded, frame_count
from lightning_app.numerics.gaussian.targets import true_log_spectrum
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.record import Floats, Mask, Record
from lightning_app.numerics.simulators.protocol import Simulation


def example(simulation: Simulation, samples: int, rng: np.random.Generator) -> tuple[Observation, Floats]:
    """A damaged stretch of `samples`, and its ln S (frame, knot) on the observation's scale."""
    log_spectrum = true_log_spectrum(simulation)
    for _ in range(100):
        first = rng.integers((simulation.values.size - samples) // HOP + 1)
        record = damaged(simulation.values[first * HOP :][:samples], simulation.dt_s, rng)
        observed = record.values[~record.lost]
        if 16 <= observed.size < samples and np.ptp(observed) > 1e-4 * np.ptp(simulation.values):
            observation = Observation.of(record)
            return observation, bounded(log_spectrum[first:][: frame_count(samples)] - 2 * np.log(observation.scale))
    raise InputError("a simulation is too short or too flat to train on")


def damaged(values: Floats, dt_s: float, rng: np.random.Generator) -> Record:
    """One kind of damage or, less often, two."""
    missing, clip = np.zeros(values.size, bool), None
    kinds = ["random", "gaps", "hole", "clip", "packets", "edge"]
    for kind in rng.choice(kinds, 1 + (rng.random() < 0.12), False, [0.37, 0.29, 0.14, 0.12, 0.05, 0.03]):
        if kind == "random":
            missing |= lose(values.size, "random", rng.triangular(0.02, 0.7, 0.85), rng)
        elif kind == "gaps":
            missing |= lose(values.size, "gaps", rng.uniform(0.04, 0.78), rng, gaps=int(rng.triangular(1, 10, 18)))
        elif kind == "packets":
            size = rng.integers(2, 40)
            missing |= (rng.random(values.size) < rng.uniform(0.05, 0.6)).repeat(size)[: values.size]
        elif kind == "edge":
            missing[:: rng.choice([1, -1])][: round(rng.uniform(0.02, 0.4) * values.size)] = True
        elif kind == "hole":
            missing |= _in_strong_phase(values, rng)
        else:
            centre = np.median(values)
            reach = np.abs(values - centre).max() * rng.uniform(0.15, 0.8) * rng.uniform(0.85, 1.15, 2)
            clip = (centre - reach[0], centre + reach[1]) if reach.all() else None
    return Record(np.where(missing, np.nan, values), dt_s, clip)


def _in_strong_phase(values: Floats, rng: np.random.Generator) -> Mask:
    """Strong shaking is what breaks power and links, so a lone gap is likelier there than anywhere else."""
    energy = np.cumsum((values - np.median(values)) ** 2)
    middle = np.searchsorted(energy, rng.uniform(0.1, 0.9) * energy[-1])
    return np.abs(np.arange(values.size) - middle) < values.size * rng.lognormal(np.log(0.04), 0.45)
