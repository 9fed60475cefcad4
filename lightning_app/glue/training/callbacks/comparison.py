"""The callback that ends `fit` by scoring the new weights beside those that it started from."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pytorch_lightning import Callback

from lightning_app.analysis.validation.study import strong_part
from lightning_app.glue.training.callbacks import dashboards
from lightning_app.glue.training.callbacks.scoring import Scoring
from lightning_app.glue.training.runs import run_folder
from lightning_app.networks.imputer import Imputer
from lightning_app.numerics.bands import ENOUGH_DRAWS
from lightning_app.numerics.simulators import Simulation
from lightning_app.records import Record
from lightning_app.writing.atomic import written_whole

OWN, WIDE = "this run's", "wide prior"
MOST_SAMPLES = 1500  # of each simulation, so that scoring takes far less time than training
WORSE = 1.2  # a score this many times the starting weights' is more than chance


class Comparison(Callback):
    """Prints the final scores, writes them as comparison.csv, and has the new weights record their coverage.

    Training on a narrow prior can cost a network what it knew, which its own test simulations would not show. So
    with starting weights, both are also scored on the wide prior of the shipped ones.

    Args:
        scoring: Gives the number of records, the damage and the draws.
        start: The network that training starts from, if it has been trained.
    """

    def __init__(self, scoring: Scoring, start: Imputer | None = None) -> None:
        self.scoring, self.start = scoring, start

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        if self.scoring.records == 0 or trainer.fast_dev_run:
            return
        network, own = pl_module.network, trainer.datamodule.held_out("test")[: self.scoring.records]
        networks, sets = {"new": network}, {OWN: own}
        if self.start is not None:
            networks["starting"] = self.start
            if simulator := pl_module.wide_prior(self.start):
                sets[WIDE] = [simulator.simulate(rng) for rng in np.random.default_rng(0).spawn(len(own))]
            if "dt_s" in self.start.arguments:  # it would refuse the rate that it was the start for
                self.start.arguments["dt_s"] = network.arguments["dt_s"]
        rows = {
            (title, name): self._scores(trainer, each, simulations)
            for title, simulations in sets.items()
            for name, each in networks.items()
        }
        damage = f"{self.scoring.share:.0%} lost {'at random' if self.scoring.pattern == 'random' else 'in ten gaps'}"
        source = "simulations" if trainer.datamodule.folder is None else "records"
        trial = f"{len(own)} held-out {source} with {damage}"
        if self.scoring.draws >= ENOUGH_DRAWS:
            covers = {name: rows[OWN, "new"][name] for name in ("cover", "psd_cover")}
            network.card = {**network.card, "measured": {**covers, "on": trial}}
        path = run_folder(trainer) / "comparison.csv"
        if trainer.is_global_zero:
            table = pd.DataFrame(rows).T.rename_axis(["records", "weights"])
            with written_whole(path) as draft:
                table.to_csv(draft)
            dashboards.log_table(trainer, "comparison", table.reset_index())
            print(f"\nOn {trial}; crps is over zero fill's, and psd_crps in dB:\n{table.round(3).to_string()}")
            for title in sets if self.start is not None else ():
                ratio = max(rows[title, "new"][name] / rows[title, "starting"][name] for name in ("crps", "psd_crps"))
                if ratio > WORSE:
                    print(f"Warning: on {title} records, the new weights score {ratio:.2g} times worse.")

    def _scores(self, trainer: Any, network: Imputer, simulations: list[Simulation]) -> dict[str, float]:
        scores, zero, _ = self.scoring.measure(trainer, network, list(map(_cut_short, simulations)))
        return {
            "crps": scores["crps"] / zero["crps"],
            "psd_crps": scores["psd_crps_db"],
            "cover": scores["p95_time"],
            "psd_cover": scores["p95_frequency"],
        }


def _cut_short(simulation: Simulation) -> Simulation:
    part = strong_part(Record(simulation.values, simulation.dt_s), None, MOST_SAMPLES * simulation.dt_s)
    return replace(simulation, values=part.values)
