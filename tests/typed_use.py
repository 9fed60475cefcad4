"""What a user's editor sees. mypy checks this file, and nothing runs it."""

from pathlib import Path
from typing import assert_type

import numpy as np

import lightning_app as gapspec
from lightning_app.analysis.validation.tallies import Check


def use(record: gapspec.Record, recording: gapspec.Recording) -> None:
    assert_type(gapspec.read("a.csv", units="g"), list[gapspec.Record])
    assert_type(gapspec.reconstruct(np.zeros(9), dt_s=0.01), gapspec.Result)
    assert_type(gapspec.reconstruct([0.0, 1.0], dt_s=0.01), gapspec.Result)
    assert_type(gapspec.reconstruct(record).measures["pga"], gapspec.Estimate)
    assert_type(gapspec.reconstruct("a.csv"), gapspec.Results)
    assert_type(gapspec.reconstruct([Path("a.csv")])[0], gapspec.Result)
    assert_type(gapspec.reconstruct(recording)[:1].recording.event, gapspec.Event)
    assert_type(gapspec.check(recording, "default", "gaps"), dict[str, Check])
    assert_type(gapspec.load("result.nc").record.flags, tuple[gapspec.Flag, ...])
