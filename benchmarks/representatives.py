"""How well a few draws give the median and spread of a building's peak drift: representative ones, and the first.

    python benchmarks/representatives.py [RECORDS]

It takes the tutorial's record and building, over many seeds. RECORDS adds each accelerogram there, with a hole.
"""

import argparse
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

import numba
import numpy as np

import lightning_app as gapspec
from harness.cases import cases
from lightning_app.records import Floats

STIFFNESS_PER_MASS, DAMPING_S = 797.0, 0.008  # of each storey, as in the tutorial
STRENGTH_RATIO, HARDENING = 3, 0.05  # the yielding building yields at a third of the elastic one's median drift
STEP_S = 0.001
COUNTS = (7, 11)


@numba.njit
def peak_drift_m(ground_m_s2: Floats, dt_s: float, yield_drift_m: float) -> float:
    """Of a three-storey shear building with bilinear storeys, stepped explicitly."""
    floors_m, speeds_m_s, plastic_m, shears = np.zeros(4), np.zeros(4), np.zeros(3), np.zeros(4)  # floor 0 is the base
    time_s, peak_m = np.arange(ground_m_s2.size) * dt_s, 0.0
    for base_m_s2 in np.interp(np.arange(0, time_s[-1], STEP_S), time_s, ground_m_s2):
        for storey in range(3):
            drift_m, rate_m_s = floors_m[storey + 1] - floors_m[storey], speeds_m_s[storey + 1] - speeds_m_s[storey]
            plastic_m[storey] = min(max(plastic_m[storey], drift_m - yield_drift_m), drift_m + yield_drift_m)
            elastic_m = drift_m - (1 - HARDENING) * plastic_m[storey]
            shears[storey] = STIFFNESS_PER_MASS * (elastic_m + DAMPING_S * rate_m_s)
            peak_m = max(peak_m, abs(drift_m))
        for storey in range(3):
            speeds_m_s[storey + 1] += STEP_S * (shears[storey + 1] - shears[storey] - base_m_s2)
            floors_m[storey + 1] += STEP_S * speeds_m_s[storey + 1]
    return peak_m


def tutorial(seeds: int) -> Iterator[gapspec.Result]:
    (complete,) = gapspec.read(files("obspy") / "io/nied/tests/data/test.knet")
    values = np.where((complete.time_s < 34) | (complete.time_s >= 36), complete.values, np.nan)
    return (gapspec.reconstruct(values, dt_s=complete.dt_s, units="m/s2", seed=seed) for seed in range(seeds))


def with_holes(folder: Path) -> Iterator[gapspec.Result]:
    holed = cases(folder, "paper", "hole")
    return (gapspec.reconstruct(case.damaged[0], dt_s=case.dt_s, units="m/s2") for case in holed)


def errors(result: gapspec.Result) -> Floats:
    """(building, count, choice, statistic): the errors of the median and the spread of the drift's logarithm."""
    grounds, dt_s = result.acceleration(result.ensemble), result.record.dt_s
    elastic = np.array([peak_drift_m(ground, dt_s, np.inf) for ground in grounds])
    yielding = np.array([peak_drift_m(ground, dt_s, np.median(elastic) / STRENGTH_RATIO) for ground in grounds])
    found = np.empty((2, len(COUNTS), 2, 2))
    for column, count in enumerate(COUNTS):
        chosen = result.representatives(count)
        for row, logs in enumerate(np.log([elastic, yielding])):
            ours, first = logs[chosen.indices], logs[:count]
            estimates = [[chosen.median(ours), chosen.std(ours)], [np.median(first), first.std(ddof=1)]]
            found[row, column] = np.subtract(estimates, [np.median(logs), logs.std()])
    return found


def rows(label: str, results: Iterable[gapspec.Result]) -> None:
    found = np.array([errors(result) for result in results])
    for building, by_count in zip(("linear", "yielding"), np.sqrt(np.mean(found**2, axis=0)), strict=True):
        for count, (ours, first) in zip(COUNTS, by_count, strict=True):
            cells = " | ".join(f"{one:.4f} | {other:.4f}" for one, other in zip(ours, first, strict=True))
            print(f"| {label} ({len(found)}) | {building} | {count} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, default=40)
    arguments = parser.parse_args()
    print("Root-mean-square errors against all 500 draws, in the natural logarithm of the peak drift.\n")
    print("| Ensembles | Building | Draws | Median, representative | first | Spread, representative | first |")
    print("|---|---|---|---|---|---|---|")
    rows("Tutorial", tutorial(arguments.seeds))
    if arguments.records:
        rows("Records with a hole", with_holes(arguments.records))
