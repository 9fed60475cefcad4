"""What a bridge or a building makes of the ground's motion."""

import numpy as np
from scipy import signal

from lightning_app.numerics.gaussian.grid import HOP
from lightning_app.numerics.simulators.broad.shapes import FREQUENCY, log_uniform, low_pass, resonance
from lightning_app.records import Floats


def on_structure(ground: Floats, dt_s: float, rng: np.random.Generator) -> Floats:
    """ln S (channel, frame, knot) of sensors on one structure. Its modes build up slowly, and ring on."""
    sensors = (len(ground), 1, 1)
    frequency_hz, mode_hz = FREQUENCY / dt_s, log_uniform(rng, 0.3, 6)
    shaking = np.exp(ground)
    power = shaking * np.exp(low_pass(frequency_hz / (2 * mode_hz), 2) * rng.uniform(0, 0.8, sensors))
    for _ in range(rng.integers(1, 5)):
        damping = log_uniform(rng, 0.008, 0.08)
        kept = np.exp(-4 * np.pi * damping * mode_hz * HOP * dt_s)  # of a mode's energy, from frame to frame
        rung = signal.lfilter([1 - kept], [1, -kept], shaking, axis=1)
        width = max(damping, 0.04)  # the knots hold no narrower peak
        gain = rng.normal(0, 1, sensors) ** 2 * log_uniform(rng, 0.03, 1) / (4 * damping * width)
        power += gain * resonance(frequency_hz / mode_hz, width) * rung
        mode_hz *= rng.uniform(1.3, 3.2)
    return np.log(power / power.max((1, 2), keepdims=True) + 1e-30)
