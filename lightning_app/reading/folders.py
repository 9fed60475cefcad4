"""Which files a list of files and folders stands for."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

MANIFEST = ".gapspec.json"  # marks a folder of results
ROWS_ONLY = ".gapspec-rows"  # holds a folder with nothing but a manifest for each record done for the flatfile only
GMPROCESS_EVENT, GMPROCESS_RAW, GMPROCESS_WORKSPACE = "event.json", "raw", "workspace.h5"
# What gmprocess keeps in a project besides the data: settings, logs, plots, reports and tables.
GMPROCESS_OUTPUT = re.compile(
    r".*\.(ya?ml|conf|log|png|gif|pdf|tex|aux|out|html|json|geojson)"
    r"|.+_(events|metrics_.*|README|snr.*|fit_spectra_.*|failure_reasons_.*|complete_failures|provenance)\.(csv|xlsx)"
    r"|read_failures\.csv"
)
STATION_LISTS = "shakemap_*_dat.json"
PAGE_MARK = b'<meta name="generator" content="gapspec event page">'
# Every release begins its tables' headers with these, which tells them from other files of their names.
LEADING = {
    "summary": ("record", "component", "file", "folder", "status", "error", "verdict"),
    "flatfile": ("instrument", "verdict", "rotd_verdict", "vertical_verdict", "reason", "record", "part", "report"),
}


def is_result(path: Path) -> bool:
    """Whether gapspec wrote this folder, or this overview of the folders beside it."""
    if path.match(STATION_LISTS):
        return True
    if not (path.match("*.csv") or path.match("index*.html")) or not path.is_file():
        return (path / MANIFEST).exists()
    with path.open("rb") as file:
        head = file.read(400)
    words = tuple(re.findall(r"\w+", head.decode("ascii", "ignore").replace("\0", "")))  # a spreadsheet keeps no more
    return PAGE_MARK in head or any(words[: len(columns)] == columns for columns in LEADING.values())


def find_files(paths: Iterable[Path]) -> list[Path]:
    """The named files and those below the named folders, each once, in an order that `paths` does not affect.

    Within folders, hidden entries and gapspec's own results are left out, and so are gmprocess's.
    """
    found = {file for path in paths for file in (_without_gmprocess_output(path) if path.is_dir() else [path])}
    # A link keeps its own name, which is the one the user knows.
    return sorted({file.parent.resolve() / file.name for file in found})


def gmprocess_event_of(folder: Path) -> Path | None:
    """For the folder of an event's raw data in a gmprocess project, the file of that event."""
    event = folder.parent / GMPROCESS_EVENT
    return event if folder.name == GMPROCESS_RAW and event.is_file() else None


def _without_gmprocess_output(folder: Path) -> list[Path]:
    files = list(_walk(folder))
    if not (any(file.name == GMPROCESS_EVENT for file in files) or gmprocess_event_of(folder.resolve())):
        return files
    # A workspace holds a copy of the raw data.
    copies = {file.parent.with_name(GMPROCESS_WORKSPACE) for file in files if file.parent.name == GMPROCESS_RAW}
    output = {file for file in files if GMPROCESS_OUTPUT.fullmatch(file.name) and file.name != GMPROCESS_EVENT}
    return [file for file in files if file not in output and file not in copies]


def _walk(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name.startswith("."):
            continue
        if not os.access(entry, os.R_OK):
            yield entry  # to be reported, like any other file that cannot be read
        elif is_result(entry):
            continue
        elif entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():  # a link may lead in a circle
            yield from _walk(entry)
