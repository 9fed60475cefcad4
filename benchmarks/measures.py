"""How often the measures' 95% intervals hold the truth, and their CRPS beside zero fill's error.

python benchmarks/measures.py RECORDS FORMATS
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import lightning_app as gapspec
from harness.cases import SUITES, cases
from lightning_app.analysis.measures.estimates import Estimate
from lightning_app.analysis.recording import horizontal_pair
from lightning_app.glue.results.results import rotd
from lightning_app.numerics.ground_motion.intensity import MEASURES
from lightning_app.numerics.scoring.scores import covered, crps

THREE_COMPONENTS = [
    "esm/HL.DLFA*",
    "knet/CHB*",
    "csmip/CE89146.V2",
    "csmip/ce36456p*",
    "smc/0111?.smc",
    "geonet/*.V2A",
    "mseed/BK.CMB*.mseed",
]
PERIODS_S = np.geomspace(0.1, 4, 16).tolist()
GAP_S, GAP_AT_ENERGY = 2.0, (0.2, 0.4, 0.6, 0.8)


def scored(estimate: Estimate, truth: Estimate) -> list[float]:
    """Coverage, the share of truths above the interval, and the CRPS of the logarithm for the draws and zero fill."""
    draws, true = estimate.draws, truth.draws[0]
    errors = [crps(np.log(draws), np.log(true)), np.abs(np.log(estimate.zero_fill / true))]
    return [float(np.mean(each)) for each in (covered(draws, true), true > estimate.band.high, *errors)]


def measures(records: Path, masks: int, **options: object) -> None:
    scenarios = SUITES["native"].scenarios.split()
    scores = defaultdict(list)
    for scenario in scenarios:
        for case in cases(records, "native", scenario, masks):
            result = gapspec.reconstruct(case.damaged[0], dt_s=case.dt_s, clip=case.clip, units="m/s2", **options)
            for name, truth in result.of_complete(case.truth[0]).measures.items():
                scores[name, scenario].append(scored(result.measures[name], truth))
    print(f"| Measure | Coverage | Truth above | CRPS | Zero fill | {' | '.join(scenarios)} |")
    print("|---" * (5 + len(scenarios)) + "|")
    for name, (label, _) in MEASURES.items():
        cover, above, ours, zero = np.concatenate([scores[name, scenario] for scenario in scenarios]).mean(axis=0)
        each = " | ".join(f"{np.mean(scores[name, scenario], axis=0)[0]:.0%}" for scenario in scenarios)
        print(f"| {label} | {cover:.1%} | {above:.1%} | {ours:.3f} | {zero:.3f} | {each} |")


def rotated(formats: Path, **options: object) -> None:
    print("| Record | RotD50 coverage | CRPS | Zero fill | RotD100 coverage | CRPS | Zero fill |\n" + "|---" * 7 + "|")
    rows = {}
    for pattern in THREE_COMPONENTS:
        inventory = formats / "mseed/BK.CMB.xml" if pattern.startswith("mseed") else None
        records = [
            record for path in sorted(formats.glob(pattern)) for record in gapspec.read(path, inventory=inventory)
        ]
        truths = horizontal_pair(gapspec.reconstruct(records, draws=1, periods_s=PERIODS_S))
        true, first = rotd(*truths), truths[0].record
        energy = np.cumsum((first.values - first.values.mean()) ** 2)
        scores = []
        for middle_s in np.searchsorted(energy, np.multiply(GAP_AT_ENERGY, energy[-1])) * first.dt_s:
            damaged = [
                replace(record, values=np.where(np.abs(record.time_s - middle_s) < GAP_S / 2, np.nan, record.values))
                for record in (truth.record for truth in truths)
            ]
            found = rotd(*gapspec.reconstruct(damaged, periods_s=PERIODS_S, **options))
            scores.append([scored(found[name], true[name]) for name in ("rotd50", "rotd100")])
        rows[f"`{pattern}`"] = np.mean(scores, axis=0)
    for name, row in (rows | {"All": np.mean(list(rows.values()), axis=0)}).items():
        print(f"| {name} |", *(f"{cover:.0%} | {ours:.3f} | {zero:.3f} |" for cover, _, ours, zero in row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("formats", type=Path, help="holds the providers' three-component files")
    parser.add_argument("--method", default="default")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--masks", type=int, default=2, help="damage patterns per record and scenario")
    arguments = parser.parse_args()
    measures(arguments.records, arguments.masks, method=arguments.method, draws=arguments.draws)
    print()
    rotated(arguments.formats, method=arguments.method, draws=arguments.draws)
