"""`gapspec simulate`: write a set of physics-based simulations."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.results.tables import write_csv
from lightning_app.glue.settings_files import SIMULATORS, built, configurable, resolved
from lightning_app.glue.simulation_sets import SET_NAME, load_set, save_set, simulations
from lightning_app.numerics import simulators
from lightning_app.numerics.errors import InputError

_INDEX = "parameters.csv"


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

    out = options["out"].resolve()
    if out == Path.cwd() or not _replaceable(out):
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
            (draft / _table(index)).parent.mkdir(exist_ok=True)
            np.savetxt(draft / _table(index), table, "%.10g", ",", header="time_s,value", comments="")
    print(f"{len(members)} simulations, median peak {np.median([row[3] for row in rows]):.3g}, in {options['out']}")
    return 0


def _table(index: int) -> Path:
    return Path("records", f"{index:05d}.csv")


def _replaceable(out: Path) -> bool:
    """The folder is replaced whole, so it may hold nothing, at any depth, but the files of an earlier set."""
    if not (out / SET_NAME).is_file():
        return not out.exists() or not any(out.iterdir())
    ours = {Path(SET_NAME), Path(_INDEX), _table(0).parent, *map(_table, range(len(load_set(out / SET_NAME))))}
    return all(path.relative_to(out) in ours for path in out.rglob("*"))
