"""How often a quantity that is called well determined misses the truth by over 10%.

python benchmarks/grades.py RECORDS
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import lightning_app as gapspec
from harness.cases import SUITES, Case, cases
from lightning_app.analysis.quality.grades import NOT_USABLE, WELL
from lightning_app.records import Source

EXTRA = {"peak0.1": 0.1, "peak0.4": 0.4, "light": 0.5}  # one gap of so many seconds: on the peak, or anywhere


def damaged(folder: Path, suite: str, scenario: str, masks: int | None, every: int) -> Iterator[Case]:
    if scenario not in EXTRA:
        yield from cases(folder, suite, scenario, masks, every)
        return
    rng = np.random.default_rng(0)
    for case in cases(folder, suite, "random30", 1, every):
        middle = rng.integers(case.truth.size) if scenario == "light" else np.abs(case.truth).argmax()
        offset_s = (np.arange(case.truth.size) - middle + 0.25) * case.dt_s
        yield replace(case, lost=np.abs(offset_s[None]) < EXTRA[scenario] / 2)


def graded(case: Case, draws: int, corrected: bool) -> np.ndarray:
    """(2, quantity): each measure's and period's grade, and its median's error as a share of the truth.

    The truth is what the complete record gives by itself, with the corners that it calls for.
    """
    whole = gapspec.Record(
        case.truth[0], case.dt_s, units="m/s2", quantity="acceleration", source=Source(corrected=corrected)
    )
    result = gapspec.reconstruct(replace(whole, values=case.damaged[0], clip=case.clip), draws=draws)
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
    parser.add_argument("records", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--masks", type=int, help="damage patterns per record (default: the suite's own)")
    parser.add_argument("--every", type=int, default=1, help="take every Nth record")
    parser.add_argument("--corrected", action="store_true", help="take the records as corrected by their providers")
    arguments = parser.parse_args()
    print("| Damage | Cases | Well determined | Of those, off by over 10% |\n|---|---|---|---|")
    everything = []
    for suite in ("native", "whole"):
        for scenario in (*SUITES[suite].scenarios.split(), *EXTRA):
            chosen = damaged(arguments.records, suite, scenario, arguments.masks, arguments.every)
            found = [graded(case, arguments.draws, arguments.corrected) for case in chosen]
            row(f"{suite} {scenario}", found)
            everything += found if scenario != "light" else []
    row("All but light", everything)
