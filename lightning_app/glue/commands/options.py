"""What the commands that write results and motions share."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from lightning_app.glue.results.exports import FORMATS
from lightning_app.numerics.errors import InputError


def add_export_option(parser: argparse._ActionsContainer, default: str) -> None:
    # One word at a time, or it would swallow a file's name after it.
    text = f"write the draws as {', '.join(FORMATS)}; repeat it, or use commas, for several (default: {default})"
    parser.add_argument("--export", action="append", default=[], metavar="FORMAT", help=text)


def export_formats(given: Iterable[str]) -> tuple[str, ...]:
    formats = {name.strip().lower() for names in given for name in names.split(",")}
    if unknown := formats - set(FORMATS):
        raise InputError(f"there is no export format {min(unknown)!r}; choose from {', '.join(FORMATS)}")
    return tuple(sorted(formats))


def check_out(out: Path) -> None:
    for path in (out, *out.parents):
        if path.is_file():
            raise InputError(f"--out needs a folder, and {path} is a file")
