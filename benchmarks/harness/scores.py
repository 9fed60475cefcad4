"""A case's scores: for each quantity, the CRPS of the draws and the share of true values in their 95% band.

Arrays named `both` hold the truth in their first row, and then the draws.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.cases import Case, is_motion
from lightning_app import intensity_measures, psd, response_spectrum
from lightning_app.numerics.ground_motion.kinematics import Filtered
from lightning_app.numerics.ground_motion.response_spectra import rotd
from lightning_app.numerics.scoring.scores import covered, crps
from lightning_app.numerics.spectra.cross import relation
from lightning_app.numerics.spectra.stationary import usual_segment_s
from lightning_app.records import Floats, Mask

QUANTITIES = ("samples", "psd", "psa", "measures", "cross", "rotd", "gain", "coherence", "pgd", "long_psa")
MEASURES = ("pga", "pgv", "arias", "cav")
PERIODS_S, LONG_PERIODS_S = np.geomspace(0.1, 4, 16), (5, 7.5, 10)
LONG_CORNER_HZ = 0.05
TOP_HZ, TOP_OF_NYQUIST = 20, 0.8  # of the PSD: above, a record holds mostly its anti-alias filter
TRANSFER_HZ, TRANSFER_SEGMENT_S = (0.2, 5), 10.24
WILD = 3  # times the true peak


def scores(case: Case, ensemble: Floats) -> dict[str, float]:
    """Of `ensemble` (draw, channel, time). A channel counts by its share of the lost samples."""
    if not np.isfinite(ensemble).all() or (ensemble != case.truth)[:, ~case.lost].any():
        raise ValueError(f"{case.name}: the draws are not finite, or change observed samples")
    both = np.concatenate([case.truth[None], ensemble]) - case.truth.mean(axis=1, keepdims=True)
    if case.suite == "long":
        return _scored(_long_periods(both[:, 0], case.dt_s))
    damaged, rows = np.flatnonzero(case.lost.any(axis=1)), []
    for channel in damaged:
        peaks = np.abs(both[:, channel]).max(axis=1)
        row = _scored(_of_one_channel(both[:, channel], case.lost[channel], case.dt_s))
        rows.append(row | {"wild": np.mean(peaks[1:] > WILD * peaks[0])})
    means = np.average(pd.DataFrame(rows), axis=0, weights=case.lost[damaged].sum(axis=1))
    return dict(zip(rows[0], means.tolist(), strict=True)) | _scored(_between_channels(both, case))


def _scored(quantities: Iterator[tuple[str, Floats]]) -> dict[str, float]:
    row = {}
    for name, both in quantities:
        row[f"{name}_crps"] = float(crps(both[1:], both[0]).mean())
        row[f"{name}_cover"] = float(covered(both[1:], both[0]).mean())
    return row


def _of_one_channel(both: Floats, lost: Mask, dt_s: float) -> Iterator[tuple[str, Floats]]:
    yield "samples", both[:, lost] / np.abs(both[0, lost]).mean()
    yield "psd", _psd_db(both, dt_s)
    if is_motion(dt_s):
        yield "psa", np.log(response_spectrum(both, dt_s, PERIODS_S))
        measures = intensity_measures(both, dt_s)
        yield "measures", np.log([measures[name] for name in MEASURES]).T


def _between_channels(both: Floats, case: Case) -> Iterator[tuple[str, Floats]]:
    if len(case.truth) == 1:
        return
    # Draws that ignore how neighbouring channels move together get their sums and differences wrong.
    scaled, is_damaged = both / both[0].std(axis=1, keepdims=True), case.lost.any(axis=1)
    pairs = is_damaged[:-1] | is_damaged[1:]
    one, other = scaled[:, :-1][:, pairs], scaled[:, 1:][:, pairs]
    yield "cross", _psd_db(np.concatenate([one + other, one - other], axis=1), case.dt_s)
    if case.suite == "stations" and is_damaged[:2].any():
        yield "rotd", np.log(np.hstack(rotd(both[:, 0], both[:, 1], case.dt_s, PERIODS_S)))
    if case.suite == "sites" and is_damaged[[0, -1]].any():
        frequency_hz, coherence, transfer = relation(both[:, 0], both[:, -1], case.dt_s, TRANSFER_SEGMENT_S)
        band = (frequency_hz >= TRANSFER_HZ[0]) & (frequency_hz <= TRANSFER_HZ[1])
        yield "gain", np.log(np.abs(transfer[:, band]))
        yield "coherence", coherence[:, band]


def _long_periods(both: Floats, dt_s: float) -> Iterator[tuple[str, Floats]]:
    motion = Filtered(both, dt_s, LONG_CORNER_HZ)
    yield "pgd", np.log(np.abs(motion.displacement).max(axis=1))
    yield "long_psa", np.log(response_spectrum(motion.acceleration, dt_s, LONG_PERIODS_S))


def _psd_db(both: Floats, dt_s: float) -> Floats:
    frequency_hz, density = psd(both, dt_s, usual_segment_s(both.shape[-1], dt_s))
    return 10 * np.log10(density[..., frequency_hz <= min(TOP_HZ, TOP_OF_NYQUIST * 0.5 / dt_s)])
