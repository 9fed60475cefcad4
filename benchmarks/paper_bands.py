"""Where the PSD bands of a network that draws as the journal paper does hold the truth, and where they do not.

python benchmarks/paper_bands.py RECORDS WEIGHTS, with the weights of `gapspec fit --config NAME --config paper`
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal

from harness.cases import Case, cases
from harness.methods import completed
from lightning_app.numerics.bands import band

DRAWS, SEGMENT, EACH_END = 40, 256, 6


def welch(records: np.ndarray, case: Case, segment: int = SEGMENT) -> tuple[np.ndarray, np.ndarray]:
    return signal.welch(records, 1 / case.dt_s, nperseg=min(segment, records.shape[-1]))


def range_db(case: Case) -> float:
    """The PSD's peak over its mean from 10 to 20 Hz."""
    frequency_hz, density = welch(case.truth[0], case)
    return 10 * np.log10(density.max() / density[(frequency_hz > 10) & (frequency_hz <= 20)].mean())


def with_noise(case: Case, below_peak_db: float) -> Case:
    variance = welch(case.truth[0], case)[1].max() * 10 ** (-below_peak_db / 10) / (2 * case.dt_s)
    return replace(case, truth=case.truth + np.random.default_rng(0).normal(0, np.sqrt(variance), case.truth.shape))


def row(label: str, drawn: list, low_hz: float = 0, high_hz: float = 20, segment: int = SEGMENT) -> None:
    shares = []
    for case, draws in drawn:
        frequency_hz, density = welch(np.vstack([case.truth, draws]), case, segment)
        true, *others = density[:, (frequency_hz >= low_hz) & (frequency_hz <= high_hz)]
        low, _, high = band(np.array(others))
        shares.append([np.mean((low <= true) & (true <= high)), np.mean(true < low)])
    print(f"| {label} |", *(f"{share:.2f} |" for share in np.mean(shares, axis=0)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("weights")
    options = parser.parse_args()

    def drawn(some: list[Case]) -> list:
        return [(case, completed(case, options.weights, DRAWS)[:, 0]) for case in some]

    for scenario in ("random30", "random70"):
        ordered = sorted(cases(options.records, "paper", scenario, masks=1), key=range_db)
        rough, smooth = ordered[:EACH_END], ordered[-EACH_END:]
        print(f"\n| {scenario} | Truth inside the band | Truth below it |\n|---|---|---|")
        row(f"The smoothest records, with a range of {range_db(smooth[0]):.0f} dB or more", ours := drawn(smooth))
        for low_hz, high_hz in [(0, 5), (5, 10), (10, 20)]:
            row(f"Those, from {low_hz} to {high_hz} Hz", ours, low_hz, high_hz)
        for segment in (64, 512, 1250):
            row(f"Those, with Welch segments of {segment} samples", ours, segment=segment)
        row("Those, with white noise 20 dB under the peak", drawn([with_noise(case, 20) for case in smooth]))
        row(f"The roughest records, with a range of {range_db(rough[-1]):.0f} dB or less", drawn(rough))


if __name__ == "__main__":
    main()
