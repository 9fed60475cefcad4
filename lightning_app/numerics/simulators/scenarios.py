"""Simulations whose parameters come from the rows of a table."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.numerics.simulators.distributions import Parametric
from lightning_app.numerics.simulators.protocol import Simulation, Simulator
from lightning_app.records import InputError

SIMULATOR_VERSION = 3061074442  # see versions.py


class Scenarios:
    """Each record takes a row of a table at random, which keeps together parameters that depend on each other.

    Args:
        simulator: A supplied simulator or a subclass of one. It gives whatever a row leaves empty.
        table: A CSV file with a column per parameter, and optionally `name` and `weight`.
            A cell holds a value or a distribution.
    """

    def __init__(self, simulator: Simulator, table: str) -> None:
        if not isinstance(simulator, Parametric):
            raise InputError(f"a scenario table needs a subclass of Parametric, not {type(simulator).__name__}")
        self.dt_s = simulator.dt_s
        self.rows: list[tuple[str, Any]] = []
        weights = []
        for number, row in enumerate(_rows(Path(table)), 1):
            name = row.pop("name", str(number))
            try:
                weights.append(float(row.pop("weight", 1)))
                if unknown := set(row) - set(simulator.limits):
                    raise InputError(f"no parameter {unknown.pop()!r}; there are {', '.join(simulator.limits)}")
                self.rows.append((name, replace(simulator, **row)))
            except ValueError as error:
                raise InputError(f"{table}, scenario {name}: {error}") from None
        if not (0 < sum(weights) < np.inf and min(weights) >= 0):
            raise InputError(f"{table} needs a header and one scenario or more, with weights that are not negative")
        self.shares = [weight / sum(weights) for weight in weights]

    def simulate(self, rng: np.random.Generator) -> Simulation:
        name, simulator = self.rows[rng.choice(len(self.rows), p=self.shares)]
        simulation = simulator.simulate(rng)
        return replace(simulation, parameters={"scenario": name, **simulation.parameters})


def _rows(table: Path) -> list[dict[str, Any]]:
    """The cells that are not empty, by column."""
    lines = table.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    header, *rows = [row for row in csv.reader(lines, skipinitialspace=True) if "".join(row).strip()] or [[]]
    if len(header) == 1 and ";" in header[0]:
        raise InputError(f"{table} is separated by semicolons; save it with commas and decimal points")
    if any("".join(row[len(header) :]).strip() for row in rows):
        raise InputError(f'{table} has more cells in a row than in its header; quote distributions: "uniform(5, 7)"')
    return [{k.strip().lower(): v.strip() for k, v in zip(header, row, strict=False) if v.strip()} for row in rows]
