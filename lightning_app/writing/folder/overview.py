"""What an output folder says of all its results together: summary.csv, flatfile.csv and index.html."""

import json
import shutil
from collections.abc import Callable, Sequence
from itertools import compress, count
from pathlib import Path

from lightning_app.reading.folders import is_result
from lightning_app.writing import manifests
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.manifests import Manifest
from lightning_app.writing.tables import flatfile, summary
from lightning_app.writing.tables.cells import write_csv

Entry = tuple[Manifest, Path | None]  # with its folder, which a file that could not be read has not

HASHES, HASHES_VERSION = ".gapspec-overview.json", 1  # of the files as they were written, which tells an edited one


def write_overview(out: Path, entries: Sequence[Entry], page: bool = True) -> list[Path]:
    """Write the tables and the page, of this run's entries and the earlier results that stand. Returns their paths."""
    entries = [(manifest, home if home and home.parent == out else None) for manifest, home in _current(out, entries)]
    channels = [row for entry in entries for row in summary.rows_of(*entry)]
    channels.sort(key=lambda row: (row["record"], row["file"]))
    entries.sort(key=lambda entry: (entry[0].rows[0]["record"], entry[0].inputs))
    instruments = [flatfile.row_of(*entry) for entry in entries]
    tables = [
        _write_table(out, "summary", summary.COLUMNS, channels),
        _write_table(out, "flatfile", flatfile.columns_of(instruments), instruments),
    ]
    # A page from an earlier run must not go on showing the earlier rows.
    has_page = page or _free_path(out, "index", ".html").exists()
    paths = [*tables, _write_page(out, instruments)] if has_page else tables
    hashes = _hashes(out) | {path.name: manifests.sha256(path) for path in paths}
    with written_whole(out / HASHES) as draft:
        draft.write_text(json.dumps({"format_version": HASHES_VERSION, "files": hashes}), encoding="utf-8")
    return paths


def _current(out: Path, entries: Sequence[Entry]) -> list[Entry]:
    """The latest outcome of each recording, unless its input has since become unreadable."""
    rows_only = out / manifests.ROWS_ONLY
    in_full = [manifest for manifest, home in entries if home and home.parent == out]
    outdated = manifests.earlier_results(in_full, rows_only)
    for index, home in outdated.items():
        if any(row["status"] != "failed" for row in in_full[index].rows):
            shutil.rmtree(home)
    # So a recording that is in both places had its rows alone made last.
    latest = manifests.results_in(rows_only) | {
        home: each for each, home in entries if home and home.parent == rows_only
    }
    left_out = {*manifests.earlier_results(list(latest.values()), out).values(), *(home for _, home in entries)}
    left_out |= set(outdated.values())
    unread = {manifest.inputs[0][0] for manifest, home in entries if home is None}
    earlier = [
        (manifest, home)
        for home, manifest in (manifests.results_in(out) | latest).items()
        if home not in left_out and not any(path in unread for path, *_ in manifest.inputs)
    ]
    return _without_superseded([*entries, *earlier])


def _without_superseded(entries: Sequence[Entry]) -> list[Entry]:
    """A result with a deleted input gives way to one made from the inputs that are left. Its folder stays."""

    def inputs(manifest: Manifest) -> set[tuple[str, str, str]]:
        return {(path, name, str(manifest.selection)) for path, _, name in manifest.inputs}

    whole = [all(Path(path).exists() for path, *_ in manifest.inputs) for manifest, _ in entries]
    taken = set().union(*(inputs(manifest) for manifest, _ in compress(entries, whole)))
    return [entry for entry, stands in zip(entries, whole, strict=True) if stands or not inputs(entry[0]) & taken]


def _write_table(out: Path, stem: str, columns: Sequence[str], rows: Sequence[summary.Row]) -> Path:
    path = _free_path(out, stem, ".csv", lambda name: name in columns or flatfile.is_spectrum(name))
    with written_whole(path) as draft:
        write_csv(draft, columns, ([row.get(column) for column in columns] for row in rows))
    return path


def _write_page(out: Path, rows: Sequence[flatfile.Row]) -> Path:
    from lightning_app.writing.report.event import write_event_page  # a flatfile alone needs no Jinja

    path = _free_path(out, "index", ".html")
    with written_whole(path) as draft:
        write_event_page(rows, draft)
    return path


def _free_path(out: Path, stem: str, suffix: str, is_column: Callable[[str], bool] = bool) -> Path:
    """The first name that no file of the user's has. One that they have edited is theirs."""
    hashes = _hashes(out)

    def is_ours(path: Path) -> bool:
        if path.name in hashes or not is_result(path):
            return hashes.get(path.name) == manifests.sha256(path) if path.is_file() else False
        # With no hash to go by, a column of the user's own makes it theirs.
        with path.open(encoding="latin-1") as file:
            return suffix != ".csv" or all(map(is_column, file.readline().rstrip("\n").split(",")))

    candidates = (out / (f"{stem}-{number}{suffix}" if number > 1 else f"{stem}{suffix}") for number in count(1))
    return next(path for path in candidates if not path.exists() or is_ours(path))


def _hashes(out: Path) -> dict[str, str]:
    try:
        return dict(json.loads((out / HASHES).read_bytes())["files"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}
