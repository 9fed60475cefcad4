"""How far a seismometer falls short of the accelerometer beside it in strong motion, though they agree in weak.

It compares each second's peak, so the two may differ in rate, in gain and by a little in time.
"""

import numpy as np
from numpy.typing import NDArray

from lightning_app.numerics.ground_motion.kinematics import Filtered, butterworth
from lightning_app.records import Floats, Response, bridged

HIGHPASS_HZ = 0.2  # below, an accelerometer's noise and tilt outweigh the ground's velocity
TOP_HZ, TOP_OF_RATE = 10.0, 0.2  # above, the piers and the filters of two sensors differ, and samples miss the peaks
LEAST_TOP_HZ = 1.0  # a slower channel's waves are too long for a second to show their peaks
WEAK = 0.02, 0.5  # of the seismometer's peak: motion well above the noise, and well within the range
FEWEST_WEAK_S = 4  # from which a gain and a scatter can be told
MOST_SCATTER = 0.25  # of the log ratio in weak motion: sensors that differ more are not side by side
ALLOWED_SCATTERS = 2  # what the two may differ by in strong motion too


def overdrive(
    velocity: Floats, dt_s: float, response: Response | None, acceleration: Floats, acceleration_dt_s: float
) -> float | None:
    """The least factor by which the true peak exceeds the recorded one; None where the sensors cannot be compared.

    Both are along one axis, begin at one time and are NaN where lost. `response` is the seismometer's.
    """
    seconds = int(min(velocity.size * dt_s, acceleration.size * acceleration_dt_s))
    top_hz = min(TOP_HZ, TOP_OF_RATE / max(dt_s, acceleration_dt_s))
    missing = np.isnan(velocity)
    if seconds < FEWEST_WEAK_S or top_hz < LEAST_TOP_HZ or missing.all() or np.isnan(acceleration).any():
        return None
    velocity = bridged(velocity)

    def band(frequency_hz: Floats) -> Floats:
        return butterworth(frequency_hz / top_hz)

    def band_and_response(frequency_hz: Floats) -> NDArray:
        return band(frequency_hz) * (response.at(frequency_hz) if response else 1)

    true = Filtered(acceleration - acceleration.mean(), acceleration_dt_s, HIGHPASS_HZ, band_and_response).velocity
    recorded = Filtered(velocity - velocity.mean(), dt_s, HIGHPASS_HZ, band).acceleration  # only filtered
    true, recorded = _peaks(true, acceleration_dt_s, seconds), _peaks(recorded, dt_s, seconds)
    true[np.convolve(_peaks(missing, dt_s, seconds), np.ones(3), "same") > 0] = 0  # a gap is no shortfall
    weak = (recorded > WEAK[0] * recorded.max()) & (true > 0) & (true < WEAK[1] * recorded.max())
    if weak.sum() < FEWEST_WEAK_S:
        return None
    log_ratios = np.log(recorded[weak] / true[weak])
    log_gain = np.median(log_ratios)
    scatter = np.median(np.abs(log_ratios - log_gain))
    # A saturated sensor is near its limit when the ground peaks. Otherwise the fault is the accelerometer's.
    coincide = recorded[true.argmax()] > WEAK[1] * recorded.max()
    if scatter > MOST_SCATTER or not coincide:
        return None
    return float(true.max() / recorded.max() * np.exp(log_gain - ALLOWED_SCATTERS * scatter))


def _peaks(values: NDArray, dt_s: float, seconds: int) -> Floats:
    """(second,)"""
    starts = np.round(np.arange(seconds + 1) / dt_s).astype(int)
    return np.maximum.reduceat(np.abs(values[: starts[-1]]), starts[:-1])
