"""The length of Welch segment that a seismic sensor's noise needs."""

import numpy as np
from scipy import fft

from lightning_app.analysis.processing.steps import Processing
from lightning_app.numerics.spectra.stationary import MAX_SEGMENT_SAMPLES, MIN_SEGMENT_SAMPLES

CYCLES = 40  # of the sensor's corner in a segment, since it shows periods ten times as long
FEWEST_SEGMENTS = 8  # laid end to end in the record, which leaves a scatter of about 1 dB
BROADBAND_S, OTHER_S = 120.0, 5.0  # taken for the corner where it is not known, and at the least


def segment_for_the_sensor(processing: Processing, usual_s: float) -> float:
    """In seconds, to resolve its longest periods if the record allows; the usual one unless it is mostly noise."""
    record = processing.record
    if not (record.ambient or processing.divides_spectra):
        return usual_s
    if record.quantity == "acceleration":
        longest_s = OTHER_S
    elif record.response:
        longest_s = 1 / record.response.flat_band_hz[0]
    else:
        longest_s = OTHER_S if record.sensor.flat_above_hz else BROADBAND_S
    wanted = np.clip(round(CYCLES * max(longest_s, OTHER_S) / record.dt_s), MIN_SEGMENT_SAMPLES, MAX_SEGMENT_SAMPLES)
    allowed = max(record.values.size // FEWEST_SEGMENTS, round(usual_s / record.dt_s))
    return min(fft.next_fast_len(int(wanted), real=True), allowed) * record.dt_s
