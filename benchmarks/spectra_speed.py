"""CPU time of RotD over 500 draws beside pyrotd on each, and of the other spectra, for one real station.

python benchmarks/spectra_speed.py FORMATS_FOLDER

It needs `pip install pyrotd "setuptools<81"`.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyrotd

import lightning_app as gapspec
from lightning_app.analysis.recording import corrected_alike
from lightning_app.numerics.ground_motion.response_spectra import PERIODS_S, rotd
from lightning_app.records import Floats, Mask

DRAWS, PYROTD_DRAWS, DURATION_S = 500, 5, 60


def cpu_s(function: Callable, *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def damaged(record: gapspec.Record, lost: Mask, draws: int) -> gapspec.Result:
    """Each draw's fill is the record itself from up to 4 s away, which costs what a model's fills do."""
    shifts = np.random.default_rng(0).integers(-4 / record.dt_s, 4 / record.dt_s, draws)
    ensemble = np.array([np.where(lost, np.roll(record.values, shift), record.values) for shift in shifts])
    return gapspec.Result(replace(record, values=np.where(lost, np.nan, record.values)), ensemble)


def by_pyrotd(first: Floats, second: Floats, dt_s: float) -> None:
    for one, other in zip(first[:PYROTD_DRAWS], second, strict=False):
        pyrotd.calc_rotated_spec_accels(dt_s, one, other, 1 / np.array(PERIODS_S), percentiles=[50, 100])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", type=Path)
    pyrotd.processes = 1
    records = gapspec.read(parser.parse_args().formats / "csmip/CE89146.V2")[::2]
    dt_s = records[0].dt_s
    records = [replace(record, values=record.values[: round(DURATION_S / dt_s)]) for record in records]
    from_peak_s = records[0].time_s - np.abs(records[0].values).argmax() * dt_s
    patterns = {
        "A 2 s gap on the peak": np.abs(from_peak_s) < 1,
        "A 2 s gap 10 s later": np.abs(from_peak_s - 10) < 1,
        "30% lost at random": np.random.default_rng(0).random(from_peak_s.size) < 0.3,
    }
    warm = [damaged(record, patterns["A 2 s gap on the peak"], 3) for record in records]  # imports and compilation
    gapspec.rotd(*warm), warm[0].estimates, warm[0].epsd

    print("| Damage | pyrotd | RotD of arrays | `rotd` of results, with processing | One channel's other estimates |")
    print("|---|---|---|---|---|")
    for name, lost in patterns.items():
        results = corrected_alike([damaged(record, lost, DRAWS) for record in records])  # as `reconstruct` leaves them
        arrays = (*(result.ensemble for result in results), dt_s)
        rounds = [[cpu_s(by_pyrotd, *arrays), cpu_s(rotd, *arrays), cpu_s(gapspec.rotd, *results)] for _ in range(2)]
        theirs, *ours = np.min(rounds, axis=0) * [DRAWS / PYROTD_DRAWS, 1, 1]
        others = cpu_s(lambda result: (result.estimates, result.epsd), results[0])
        cells = " | ".join(f"{seconds:.2f} s ({seconds / theirs:.4f})" for seconds in ours)
        print(f"| {name} | {theirs:.0f} s | {cells} | {others:.1f} s |")
