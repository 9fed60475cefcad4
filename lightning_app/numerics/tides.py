"""The tide under a record of waves, which is too slow for a spectrum to carry through a gap of hours."""

import numpy as np

from lightning_app.records import Floats, spans

PERIODS_H = (12.4206, 23.9345, 12.0, 25.8193, 12.6583, 6.2103)  # M2, K1, S2, O1, N2 and M4
SIZES = (1.0, 0.5, 0.4, 0.35, 0.2, 0.1)  # as they usually compare; a short record cannot tell neighbours apart
BLOCK_S = 300.0  # over which waves average out
SLOWEST_DT_S = 10.0  # at longer steps the tide is a process like any other
SHORTEST_GAP_S, SHORTEST_OBSERVED_S = 1200.0, 5 * 3600.0
SURGE = 0.1  # what the fit allows for besides the tide, as a share of its size
EXPLAINED = 0.8  # of the slow variance, for it to count as a tide


def tide_under(values: Floats, dt_s: float) -> Floats | None:
    """(time,) about zero: the main constituents that fit the samples; None if there is no tide or no long gap."""
    missing = np.isnan(values)
    longest_s = np.diff(spans(missing)).max(initial=0) * dt_s
    if dt_s > SLOWEST_DT_S or longest_s < SHORTEST_GAP_S or (~missing).sum() * dt_s < SHORTEST_OBSERVED_S:
        return None
    time_s, seen = np.arange(values.size) * dt_s, ~missing
    block = round(BLOCK_S / dt_s)
    blocks = np.flatnonzero(seen) // block
    counts = np.bincount(blocks)
    enough = counts > block / 10
    level, middle_s = (np.bincount(blocks, each[seen])[enough] / counts[enough] for each in (values, time_s))
    if level.size * BLOCK_S < SHORTEST_OBSERVED_S:
        return None
    level -= level.mean()
    basis = _constituents(middle_s)
    basis -= basis.mean(axis=0)
    weights = np.linalg.solve(basis.T @ basis + SURGE**2 * np.eye(basis.shape[1]), basis.T @ level)
    if np.var(level - basis @ weights) >= (1 - EXPLAINED) * np.var(level):
        return None
    coarse_s = np.linspace(0, time_s[-1], round(time_s[-1] / SLOWEST_DT_S))
    return np.interp(time_s, coarse_s, _constituents(coarse_s) @ weights)


def _constituents(time_s: Floats) -> Floats:
    phases = 2 * np.pi * time_s[:, None] / (3600 * np.array(PERIODS_H))
    return np.hstack([SIZES * np.cos(phases), SIZES * np.sin(phases)])
