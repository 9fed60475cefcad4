"""The methods that are compared."""

import numpy as np
import pandas as pd

import lightning_app as gapspec
from harness import gibbs
from harness.cases import Case
from lightning_app.numerics.scoring.simple_fills import FILLS
from lightning_app.records import Floats

RIVALS = ("gibbs", *FILLS)


def completed(case: Case, method: str, draws: int) -> Floats:
    """(draw, channel, time), by one of `RIVALS` or by any method of `reconstruct`. A simple fill has one draw."""
    if method == "gibbs":  # it takes clipped samples as missing
        return gibbs.sample(np.where(case.lost, np.nan, case.truth), draws, np.random.default_rng(0))
    if method in FILLS:
        return np.array([[FILLS[method](gapspec.Record(row, case.dt_s)) for row in case.damaged]])
    table = pd.DataFrame({f"sensor {number}": row for number, row in enumerate(case.damaged, 1)})
    results = gapspec.reconstruct(table, dt_s=case.dt_s, clip=case.clip, draws=draws, method=method)
    return np.stack([result.ensemble for result in results], axis=1)
