"""`gapspec simulate`: write a set of physics-based simulations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lightning_app.glue.settings_files import SIMULATORS, built, configurable, resolved
from lightning_app.glue.simulation_sets import simulations
from lightning_app.numerics import simulators
from lightning_app.writing.simulations import check_replaceable, write_set


def main(command: str, arguments: Sequence[str]) -> int:
    parser = configurable(command, "Write a set of simulations, which `gapspec fit --data.folder DIR` can train on.")
    parser.add_argument(
        "--simulator",
        type=simulators.Simulator,
        help=f"{', '.join(SIMULATORS)}, or the path of your own class; Sabetta2021 if left out",
    )
    parser.add_argument("--count", type=int, default=100, help="how many records")
    parser.add_argument("--seed", type=int, default=0, help="a record depends on this and on its index")
    parser.add_argument("--out", type=Path, default=Path("data/simulations/set"), help="the folder to write")
    parser.add_argument("--csv", action="store_true", help="also write each record as a table of time and value")
    # Not a default of the parser, which would hand its time step on to any other class.
    options = built(parser, resolved(["--simulator=Sabetta2021", *arguments], None))

    check_replaceable(options["out"])
    members = simulations(options["simulator"], options["count"], options["seed"], None)
    write_set(members, options["out"], options["csv"])
    peak = np.median([np.abs(member.values).max() for member in members])
    print(f"{len(members)} simulations, median peak {peak:.3g}, in {options['out']}")
    return 0
