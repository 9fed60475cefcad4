"""A set of simulations as one file, and as the folder of `gapspec simulate`."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lightning_app.numerics.simulators import Simulation
from lightning_app.reading.simulations import FORMAT_VERSION, SET_NAME, SPECTRUM_ARRAYS, load_set
from lightning_app.records import InputError, option
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.tables.cells import write_csv

_INDEX = "parameters.csv"


def save_set(members: Sequence[Simulation], path: Path) -> None:
    """Write one .npz file: a JSON `header`, and arrays named `<index>/values`, `<index>/density` and so on."""
    entries = [{"dt_s": member.dt_s, "parameters": dict(member.parameters)} for member in members]
    header = json.dumps({"format_version": FORMAT_VERSION, "simulations": entries}, default=float)
    arrays: dict = {"header": np.frombuffer(header.encode(), np.uint8)}
    for index, member in enumerate(members):
        arrays[f"{index}/values"] = member.values
        if member.spectrum is not None:
            arrays |= {f"{index}/{name}": getattr(member.spectrum, name) for name in SPECTRUM_ARRAYS}
    with written_whole(path) as draft:
        np.savez(draft, **arrays)


def write_set(members: Sequence[Simulation], out: Path, as_tables: bool) -> None:
    """Replace the folder with the set, a table of its parameters and, if asked, a table of each record."""
    names = list(dict.fromkeys(name for member in members for name in member.parameters))
    rows = [
        [index, one.dt_s, one.values.size, np.abs(one.values).max(), *(one.parameters.get(name, "") for name in names)]
        for index, one in enumerate(members)
    ]
    with written_whole(out.resolve()) as draft:
        save_set(members, draft / SET_NAME)
        write_csv(draft / _INDEX, ["index", "dt_s", "samples", "peak", *names], rows)
        for index, one in enumerate(members if as_tables else []):
            table = np.column_stack([np.arange(one.values.size) * one.dt_s, one.values])
            (draft / _table(index)).parent.mkdir(exist_ok=True)
            np.savetxt(draft / _table(index), table, "%.10g", ",", header="time_s,value", comments="")


def check_replaceable(out: Path) -> None:
    """The folder is replaced whole, so it may hold nothing, at any depth, but the files of an earlier set."""
    ours = set()
    if (out / SET_NAME).is_file():
        ours = {Path(SET_NAME), Path(_INDEX), _table(0).parent, *map(_table, range(len(load_set(out / SET_NAME))))}
    foreign = (path for path in out.rglob("*") if path.relative_to(out) not in ours)
    if out.resolve() == Path.cwd() or out.is_file() or any(foreign):
        raise InputError(f"{out} is in use for other things; name a new folder with {option('out')}")


def _table(index: int) -> Path:
    return Path("records", f"{index:05d}.csv")
