"""Noise through a causal filter that changes in time.

The ground and the instrument respond after they are struck, never before. A sum of cosines with random phases
has no such direction, and would teach the network spectra that run ahead of the filters it must build.
"""

import numpy as np
from scipy import fft, special
from scipy.interpolate import make_interp_spline

from lightning_app.numerics.gaussian.grid import HOP, KNOTS, spline_to
from lightning_app.records import Floats

_SIZE = 1024  # samples of each frame's response
_LEAD = 32  # frames before the record, for the filters to settle


def minimum_phase(log_power: Floats) -> np.ndarray:
    """The log of the causal response, with the least delay, that has this power on an `rfft` grid."""
    cepstrum = fft.irfft(log_power / 2)
    half = cepstrum.shape[-1] // 2
    cepstrum[..., 1:half] *= 2
    cepstrum[..., half + 1 :] = 0
    return fft.rfft(cepstrum)


_RESPONSE = minimum_phase(spline_to(fft.rfftfreq(_SIZE)))  # the log response is linear in the log power
_GAIN, _PHASE = _RESPONSE.real.astype(np.float32), _RESPONSE.imag.astype(np.float32)
_WINDOW = np.sin(np.pi * np.arange(2 * HOP) / (2 * HOP)) ** 2


def frequencies(frames: int) -> Floats:
    """The grid, in cycles per sample, on which `synthesise` takes the instrument's response."""
    return fft.rfftfreq(2 * fft.next_fast_len(((frames + _LEAD) * HOP + _SIZE) // 2, real=True))


def synthesise(
    log_spectrum: Floats, log_response: np.ndarray, roughness: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A record with this ln S (frame, knot), seen through an instrument, and what its bursts add to ln S (frame, 1).

    Args:
        log_spectrum: The motion's spectrum.
        log_response: The complex log of the instrument's response, on `frequencies`.
        roughness: The spread in log amplitude of bursts shorter than a frame, which make the tails heavy.
        rng: The source of the noise.
    """
    steady = special.logsumexp(log_spectrum, axis=0)
    changing = np.pad(log_spectrum - steady, ((_LEAD, 0), (0, 0)), mode="edge").astype(np.float32)
    frames, samples = len(changing), (len(changing) + 1) * HOP
    bursts = np.exp(roughness * rng.standard_normal(samples // 4) - roughness**2).repeat(4)
    pieces = np.lib.stride_tricks.sliding_window_view(bursts * rng.standard_normal(samples), 2 * HOP)[::HOP]
    phase = changing @ _PHASE
    response = np.exp(changing @ _GAIN) * (np.cos(phase) + 1j * np.sin(phase))
    rung = fft.irfft(fft.rfft((pieces * _WINDOW).astype(np.float32), _SIZE) * response).reshape(frames, -1, HOP)
    excitation = np.zeros((frames + _SIZE // HOP, HOP))
    for delay in range(_SIZE // HOP):
        excitation[delay : delay + frames] += rung[:, delay]

    grid = frequencies(len(log_spectrum))
    shape = make_interp_spline(KNOTS, steady, bc_type="clamped")(grid)
    spectrum = fft.rfft(excitation.ravel(), 2 * (grid.size - 1)) * np.exp(minimum_phase(shape) + log_response)
    added = np.log(np.correlate(bursts**2, _WINDOW / HOP)[_LEAD * HOP :: HOP, None])
    return fft.irfft(spectrum)[(_LEAD + 1) * HOP : samples], added
