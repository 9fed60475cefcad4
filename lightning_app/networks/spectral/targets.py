"""A simulation's ln S on the grid: what the network is trained to find."""

import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline

from lightning_app.networks.spectral.gabor import band_power
from lightning_app.numerics.gaussian.grid import FLOOR, HOP, KNOTS, bounded, frame_count, per_frame
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.records import Floats, InputError


def true_log_spectrum(simulation: Simulation) -> Floats:
    """(frame, knot), in the simulation's units. It is measured from the waveform if the simulator gave none."""
    scale = simulation.values.std()
    if not scale > 0:
        raise InputError("a simulation is constant, or has missing samples; train on complete records")
    if (spectrum := simulation.spectrum) is None:
        return _measured((simulation.values - np.median(simulation.values)) / scale) + 2 * np.log(scale)
    log_density = np.log((spectrum.density / (2 * simulation.dt_s * scale**2)).clip(np.exp(FLOOR)))
    time_s = np.arange(frame_count(simulation.values.size), dtype=float) * HOP * simulation.dt_s
    on_knots = _resampled(log_density, spectrum.frequency_hz, KNOTS / simulation.dt_s)
    log_spectrum = bounded(_resampled(on_knots.T, spectrum.time_s, time_s))

    # Filters ring and sharp onsets leak, which a nominal spectrum leaves out. Raise it where the waveform is far above.
    _, wide = _whitened_power(simulation.values / scale, log_spectrum)
    excess = ndimage.gaussian_filter1d(wide, 0.7, axis=0) / 5
    return log_spectrum + np.log(excess.clip(1)) + 2 * np.log(scale)


def _whitened_power(values: Floats, log_spectrum: Floats) -> np.ndarray:
    return band_power(Whitener(log_spectrum, values.size)(values[None]), values.size)


def _resampled(rows: Floats, old: Floats, new: Floats) -> Floats:
    if old.size == 1:
        return np.repeat(rows, new.size, axis=0)
    return make_interp_spline(old, rows, k=1)(new.clip(old[0], old[-1]))


def _measured(values: Floats) -> Floats:
    """Whiten by the mean spectrum first, and repeat: leakage would hide a steep one otherwise."""
    inside = ndimage.gaussian_filter1d(per_frame(np.ones(values.size)) / HOP, 3, mode="constant")[:, None]
    steady = np.zeros((len(inside), KNOTS.size))
    for _ in range(4):
        steady = bounded(steady + np.log(_whitened_power(values, steady)[1].mean(0) + 1e-6))
    narrow, wide = _whitened_power(values, steady)
    local = ndimage.gaussian_filter1d(wide, 3, axis=0, mode="constant") / inside
    return bounded(steady + np.log(local * narrow.mean(0) / wide.mean(0) + 1e-9))
