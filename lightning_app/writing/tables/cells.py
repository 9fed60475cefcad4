"""CSV in which text stays text."""

import csv
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from lightning_app.writing.names import printable


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        file.write(",".join(columns) + "\n")
        # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a cell either.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows([_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


@lru_cache(maxsize=256)  # a long table repeats a few words
def _text(value: str) -> str:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    return f"'{printable(value)}" if value.lstrip().startswith(("=", "+", "-", "@")) else printable(value)
