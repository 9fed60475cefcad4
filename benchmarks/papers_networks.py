"""The papers' networks on one real record, beside zero fill, linear interpolation and a causal AR(10).

python benchmarks/papers_networks.py RECORDS/LAQUILA2009_GSA_H1.npz

The file holds the samples as `x` and the step as `dt`. It is brought to 50 Hz and cut to 25 s, from 5 s before
5% of the energy has arrived.
"""

import argparse
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import numpy as np
import yaml
from scipy import signal

from lightning_app.glue.settings_files import CONFIG_DIR
from lightning_app.glue.training.metrics import ScoreCard
from lightning_app.glue.training.windows import WindowData
from lightning_app.networks.checkpoints import load_imputer
from lightning_app.numerics.baselines import Autoregression, linear_fill, zero_fill
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.record import Floats, Record
from lightning_app.numerics.simulators import Sabetta2021

DT_S = 0.02
COLUMNS = {
    "e_lost": "Waveform error",
    "psd_error_db": "PSD error, dB",
    "w_f_hz": "W_f, Hz",
    "crps": "CRPS",
    "p95_time": "P95, time",
    "p95_frequency": "P95, PSD",
}


def strong_25_s(path: Path) -> Floats:
    with np.load(path) as stored:
        ratio = Fraction(float(stored["dt"]) / DT_S).limit_denominator(200)
        values = signal.resample_poly(stored["x"].astype(float), ratio.numerator, ratio.denominator)
    energy = np.cumsum(values**2)
    start = max(0, min(np.searchsorted(energy, 0.05 * energy[-1]) - 250, values.size - 1250))
    return values[start : start + 1250]


def methods(names: list[str], draws: int) -> dict[str, Callable[[Record], Floats]]:
    settings = yaml.safe_load((CONFIG_DIR / "lstm.yaml").read_text())["data"]["init_args"]
    simulations = WindowData(Sabetta2021(**settings["simulator"]["init_args"]), count=settings["count"]).split("train")
    autoregression = Autoregression.fit([simulation.values for simulation in simulations], order=10)
    fills = {"zero fill": zero_fill, "linear": linear_fill, "AR(10)": autoregression.fill}
    chosen = {name: lambda record, fill=fill: fill(record)[None] for name, fill in fills.items()}
    for name in names:
        network = load_imputer(name.removesuffix("+noise"))
        network.arguments["observation_noise"] = name.endswith("+noise")
        chosen[f"`{name}`"] = lambda record, network=network: network.impute(record, range(draws), 0)
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    parser.add_argument("--masks", type=int, default=3, help="damage patterns to average over")
    parser.add_argument("--draws", type=int, default=40)
    everything = ["lstm", "autoencoder", "tf_autoencoder", "dense", "tf_autoencoder+noise"]
    parser.add_argument("--methods", nargs="+", default=everything, help="+noise adds observation noise")
    options = parser.parse_args()
    truth, chosen = strong_25_s(options.record), methods(options.methods, options.draws)
    print(f"| Lost | Method | {' | '.join(COLUMNS.values())} |\n{'|---' * (2 + len(COLUMNS))}|")
    for share in (0.3, 0.7):
        for name, complete in chosen.items():
            card = ScoreCard()
            for mask in range(options.masks):
                lost = lose(truth.size, "random", share, np.random.default_rng([round(100 * share), mask]))
                ensemble = complete(Record(np.where(lost, np.nan, truth), DT_S))
                card.update(ensemble, truth, lost, DT_S)
            scores = card.compute()
            cells = ["" if key.startswith("p95") and len(ensemble) == 1 else f"{scores[key]:.3f}" for key in COLUMNS]
            print(f"| {share:.0%} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
