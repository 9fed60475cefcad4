"""`gapspec simulate`: write a set of physics-based simulations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.results.tables import write_csv
from lightning_app.glue.settings_files import built, configurable
from lightning_app.glue.simulation_sets import SET_NAME, save_set, simulations
from lightning_app.numerics import simulators
from lightning_app.numerics.errors import InputError

# jsonargparse finds a Protocol's classes only by their full path.
SUPPLIED = [name for name in simulators.__all__ if hasattr(getattr(simulators, name), "simulate")]
SUPPLIED = [name for name in SUPPLIED if name not in ("Simulator", "SpectralProcess")]
_INDEX = "parameters.csv"


def main(command: str, arguments: Sequence[str]) -> int:
    parser = configurable(command, "Write a set of simulations, which `gapspec fit --data.folder DIR` can train on.")
    parser.add_argument(
        "--simulator",
        type=simulators.Simulator,
        help=f"{', '.join(SUPPLIED)}, or the path of your own class; Sabetta2021 if left out",
    )
    parser.add_argument("--count", type=int, default=100, help="how many records")
    parser.add_argument("--seed", type=int, default=0, help="a record depends on this and on its index")
    parser.add_argument("--out", type=Path, default=Path("data/simulations/set"), help="the folder to write")
    parser.add_argument("--csv", action="store_true", help="also write each record as a table of time and value")
    # Not a default of the parser, which would hand its time step on to any other class.
    options = built(parser, [_in_full(word) for word in ["--simulator=Sabetta2021", *arguments]])

    out = options["out"].resolve()
    # The folder is replaced whole, so it must hold nothing but an earlier set.
    present = {path.name for path in out.iterdir()} if out.exists() else set()
    if out == Path.cwd() or (present and not {SET_NAME} <= present <= {SET_NAME, _INDEX, "records"}):
        raise InputError(f"{options['out']} is in use for other things; name a new folder with --out")
    members = simulations(options["simulator"], options["count"], options["seed"], None)
    names = list(dict.fromkeys(name for member in members for name in member.parameters))
    rows = [
        [index, one.dt_s, one.values.size, np.abs(one.values).max(), *(one.parameters.get(name, "") for name in names)]
        for index, one in enumerate(members)
    ]
    with written_whole(out) as draft:
        save_set(members, draft / SET_NAME)
        write_csv(draft / _INDEX, ["index", "dt_s", "samples", "peak", *names], rows)
        for index, one in enumerate(members if options["csv"] else []):
            table = np.column_stack([np.arange(one.values.size) * one.dt_s, one.values])
            (draft / "records").mkdir(exist_ok=True)
            np.savetxt(draft / "records" / f"{index:05d}.csv", table, "%.10g", ",", header="time_s,value", comments="")
    print(f"{len(members)} simulations, median peak {np.median([row[3] for row in rows]):.3g}, in {options['out']}")
    return 0


def _in_full(word: str) -> str:
    """A supplied simulator's name as its class path."""
    option, _, name = word.rpartition("=")
    return f"{option}{'=' * bool(option)}{simulators.__name__}.{name}" if name in SUPPLIED else word
