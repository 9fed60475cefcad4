"""How often a quantity that is called well determined misses the truth by over 10%.

python benchmarks/grades.py YARDSTICK_FOLDER
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from itertools import islice
from pathlib import Path

import numpy as np

import lightning_app as gapspec
from lightning_app.analysis.quality.grades import NOT_USABLE, WELL

EXTRA = {"peak0.1": 0.1, "peak0.4": 0.4, "light": 0.5}  # one gap of so many seconds: on the peak, or anywhere


def cases(yardstick: Path, suite: str, scenario: str, masks: int | None) -> Iterator:
    module = import_module("cases")
    folder = yardstick / "records" / module.FOLDERS.get(suite, suite)
    if scenario not in EXTRA:
        yield from module.cases(folder, suite, scenario, masks or module.MASKS.get(suite, 2))
        return
    rng = np.random.default_rng(0)
    for case in module.cases(folder, suite, "random30"):
        middle = rng.integers(case.truth.size) if scenario == "light" else np.abs(case.truth).argmax()
        offset_s = (np.arange(case.truth.size) - middle + 0.25) * case.dt_s
        yield replace(case, lost=np.abs(offset_s) < EXTRA[scenario] / 2)


def graded(case, draws: int, corrected: bool) -> np.ndarray:
    """(2, quantity): each measure's and period's grade, and its median's error as a share of the truth.

    The truth is what the complete record gives by itself, with the corners that it calls for.
    """
    whole = gapspec.Record(case.truth, case.dt_s, units="m/s2", quantity="acceleration", corrected=corrected)
    result = gapspec.reconstruct(replace(whole, values=case.damaged, clip=case.clip), draws=draws)
    truth, verdict = gapspec.reconstruct(whole, draws=1), result.verdict
    ours, true = (
        np.hstack([estimate.band.median.ravel() for estimate in (*each.measures.values(), each.response)])
        for each in (result, truth)
    )
    return np.array([[*verdict.grades.values(), *verdict.scale.grades], np.abs(ours / true - 1)])


def row(label: str, found: list[np.ndarray]) -> None:
    grades, errors = np.hstack(found)
    share, missed = (grades == 0).sum() / (grades != NOT_USABLE).sum(), errors[grades == 0] > WELL
    misses = f"{missed.sum()} of {missed.size} ({missed.sum() / max(missed.size, 1):.2%})"
    print(f"| {label} | {len(found)} | {share:.0%} | {misses} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick", type=Path, help="holds cases.py and records/")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--masks", type=int, help="damage patterns per record (default: the yardstick's)")
    parser.add_argument("--every", type=int, default=1, help="take every Nth case")
    parser.add_argument("--corrected", action="store_true", help="take the records as corrected by their providers")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.yardstick))
    print("| Damage | Cases | Well determined | Of those, off by over 10% |\n|---|---|---|---|")
    everything = []
    for suite in ("native", "whole"):
        for scenario in (*import_module("cases").SUITES[suite], *EXTRA):
            chosen = islice(cases(arguments.yardstick, suite, scenario, arguments.masks), 0, None, arguments.every)
            found = [graded(case, arguments.draws, arguments.corrected) for case in chosen]
            row(f"{suite} {scenario}", found)
            everything += found if scenario != "light" else []
    row("All but light", everything)
