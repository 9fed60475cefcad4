"""Which files a list of files and folders stands for."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

MANIFEST = ".gapspec.json"  # marks a folder of results
ROWS_ONLY = ".gapspec-rows"  # holds a folder with nothing but a manifest for each record done for the flatfile only
OVERVIEWS = ("summary*.csv", "flatfile*.csv", "index*.html")  # what a batch writes beside those folders


def is_result(path: Path) -> bool:
    """Whether gapspec wrote this folder, or this overview of the folders beside it."""
    if any(map(path.match, OVERVIEWS)):
        return any(path.parent.glob(f"*/{MANIFEST}")) or (path.parent / ROWS_ONLY).is_dir()
    return (path / MANIFEST).exists()


def find_files(paths: Iterable[Path], skip: Callable[[Path], bool] = is_result) -> list[Path]:
    """The named files and those below the named folders, each once, in an order that `paths` does not affect.

    Within folders, hidden entries and those that `skip` accepts are left out.
    """
    found = {file for path in paths for file in (_walk(path, skip) if path.is_dir() else [path])}
    # A link keeps its own name, which is the one the user knows.
    return sorted({file.parent.resolve() / file.name for file in found})


def _walk(folder: Path, skip: Callable[[Path], bool]) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name.startswith("."):
            continue
        if not os.access(entry, os.R_OK):
            yield entry  # to be reported, like any other file that cannot be read
        elif skip(entry):
            continue
        elif entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():  # a link may lead in a circle
            yield from _walk(entry, skip)
