"""A table's cells, and the numbers in them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lightning_app.reading.tables.headings import Stated
from lightning_app.records import Flag, Floats, InputError, Mask


@dataclass(frozen=True, eq=False)
class Table:
    """Cells by column, with each row's number in the source as the index. `blank` marks rows with nothing written."""

    cells: pd.DataFrame
    headings: list[str]
    format: str
    row_word: str = "line"
    decimal: str = "."
    stated: Stated = field(default_factory=Stated)
    blank: Mask | None = None
    flags: tuple[Flag, ...] = ()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    units: str
    cells: pd.Series


def numbers(cells: pd.Series, table: Table) -> Floats:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    return np.array([_number(cell, row, table) for row, cell in cells.items()], float)


def samples(cells: pd.Series, table: Table) -> Floats:
    """With NaN for the fill value that the table states."""
    values = numbers(cells, table)
    if table.stated.fill_value is not None:
        values[values == table.stated.fill_value] = np.nan
    return values


def _number(cell: Any, row: Any, table: Table) -> float:
    if pd.isna(cell):
        return np.nan
    try:
        if "_" not in cell and (table.decimal == "." or "." not in cell):
            return float(cell.replace(table.decimal, ".").upper().replace("D", "E"))  # Fortran writes 1.0D-3
    except ValueError:
        pass
    raise InputError(
        f"{table.row_word} {row} has {cell[:40]!r} where a number belongs; "
        f"write plain numbers such as -1234{table.decimal}5, and leave a lost sample empty"
    )
