"""Pieces that the broad prior's spectra are made of. Spectra are in ln power, as (channel, frame, knot)."""

import numpy as np

from lightning_app.numerics.gaussian.fields import fields
from lightning_app.numerics.gaussian.grid import KNOTS
from lightning_app.records import Floats

DB = np.log(10) / 10  # one decibel, in ln power
FREQUENCY = KNOTS.clip(KNOTS[1] / 3)  # cycles per sample; the first knot stands for the band next to zero


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def low_pass(ratio: Floats, order: float) -> Floats:
    """A Butterworth filter, at frequency over its corner. The inverse ratio gives a high-pass."""
    return -np.logaddexp(0, 2 * order * np.log(ratio))


def resonance(ratio: Floats, damping: float) -> Floats:
    """A peak of height 1, in linear power."""
    return 1 / (1 + ((ratio - 1 / ratio) / (2 * damping)) ** 2)


def ripples(rng: np.random.Generator, strength: float) -> Floats:
    """(1, knot): steady departures from a smooth spectrum, from fine to broad."""
    sizes = ((1.2, 0.55), (3, 0.72), (8, 0.85))
    return strength * np.sum(
        [rng.uniform(0.15, 1) * size * fields(1, 1, np.inf, knots, rng)[0] for knots, size in sizes], 0
    )


def kindred_fields(channels: int, frames: int, lengths: tuple[float, float], rng: np.random.Generator) -> Floats:
    """(channel, frame, knot): unit fields with these correlation lengths, of which the channels share a part."""
    shared = rng.uniform(0.25, 0.95)
    common, *own = fields(1 + channels, frames, *lengths, rng)
    return np.sqrt(shared) * common + np.sqrt(1 - shared) * np.array(own)
