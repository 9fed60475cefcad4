"""What an output folder says of all its results together: the two tables, the page and ShakeMap's lists."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from lightning_app.reading.folders import STATION_LISTS, is_result
from lightning_app.writing import manifests
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.folder.standing import Entry, standing
from lightning_app.writing.names import safe_name, unused_name
from lightning_app.writing.tables import flatfile, shakemap, summary
from lightning_app.writing.tables.cells import write_csv

# The hashes of the files as they were written, which tell an edited one, and the results that have no rows any more.
ACCOUNT, ACCOUNT_VERSION = ".gapspec-overview.json", 2


def write_overview(out: Path, entries: Sequence[Entry], page: bool = True) -> list[Path]:
    """Write the tables and the page, of this run's entries and the earlier results that stand. Returns their paths."""
    entries, retired = standing(out, entries, {out / name for name in _account(out).get("retired", ())})
    entries = [(manifest, home if home and home.parent == out else None) for manifest, home in _named_apart(entries)]
    entries.sort(key=lambda entry: entry[0].rows[0]["record"])
    instruments = [flatfile.row_of(*entry) for entry in entries]
    channels = [
        row | {key: instrument.get(key) for key in summary.KEYS}
        for entry, instrument in zip(entries, instruments, strict=True)
        for row in summary.rows_of(*entry)
    ]
    channels.sort(key=lambda row: (row["record"], row["file"]))
    flatfile.mark_preferred(instruments)
    tables = [
        _write_table(out, "summary", summary.COLUMNS, channels),
        _write_table(out, "flatfile", flatfile.columns_of(instruments), instruments),
    ]
    # A page from an earlier run must not go on showing the earlier rows.
    has_page = page or page_path(out).exists()
    paths = [*tables, _write_page(out, instruments)] if has_page else tables
    channels_of_each = [manifest.shakemap for manifest, _ in entries]
    lists = _write_station_lists(out, list(zip(instruments, channels_of_each, strict=True)))
    hashes = _account(out).get("files", {}) | {path.name: manifests.sha256(path) for path in (*paths, *lists)}
    account = {"format_version": ACCOUNT_VERSION, "files": hashes, "retired": [home.name for home in retired]}
    with written_whole(out / ACCOUNT) as draft:
        draft.write_text(json.dumps(account), encoding="utf-8")
    return paths


def _named_apart(entries: Sequence[Entry]) -> list[Entry]:
    """`record` joins the two tables, so recordings of one name are numbered, as their folders are where they can be."""
    taken: set[str] = set()
    named = []
    for manifest, home in sorted(entries, key=lambda entry: (entry[1] is None, entry[1] or Path(), entry[0].inputs)):
        name = manifest.rows[0]["record"]
        numbered = home and re.fullmatch(rf"{re.escape(safe_name(name))}(-\d+)", home.name)
        name = unused_name(name + numbered[1] if numbered else name, taken)
        named.append((replace(manifest, rows=[row | {"record": name} for row in manifest.rows]), home))
    return named


def _write_table(out: Path, stem: str, columns: Sequence[str], rows: Sequence[summary.Row]) -> Path:
    path = _free_path(out, stem, ".csv", lambda name: name in columns or flatfile.is_spectrum(name))
    with written_whole(path) as draft:
        write_csv(draft, columns, ([row.get(column) for column in columns] for row in rows))
    return path


def _write_station_lists(out: Path, entries: Sequence[shakemap.Entry]) -> list[Path]:
    """One for each event. That of an event which has lost its last station goes, unless the user has edited it."""
    events, hashes, taken = defaultdict(list), _account(out).get("files", {}), set[str]()
    for row, channels in entries:
        if shakemap.is_listed(row, channels) and (row["event"] or row["origin_time"]):
            events[row["event"], row["origin_time"]].append((row, channels))
    present = {
        path: hashes.get(path.name) == manifests.sha256(path) for path in out.glob(STATION_LISTS) if path.is_file()
    }
    taken |= {path.name.casefold() for path, is_ours in present.items() if not is_ours}
    paths = [out / unused_name(f"shakemap_{safe_name(name or time)}", taken, "_dat.json") for name, time in events]
    for path, listed in zip(paths, events.values(), strict=True):
        with written_whole(path) as draft:
            draft.write_text(json.dumps(shakemap.station_list(listed)), encoding="utf-8")
    for path in {path for path, is_ours in present.items() if is_ours} - set(paths):
        path.unlink()
    return paths


def page_path(out: Path) -> Path:
    return _free_path(out, "index", ".html")


def _write_page(out: Path, rows: Sequence[flatfile.Row]) -> Path:
    from lightning_app.writing.report.event import write_event_page  # a flatfile alone needs no Jinja

    path = page_path(out)
    with written_whole(path) as draft:
        write_event_page(rows, draft)
    return path


def _free_path(out: Path, stem: str, suffix: str, is_column: Callable[[str], bool] = bool) -> Path:
    """The first name that no file of the user's has. One that they have edited is theirs."""
    hashes = _account(out).get("files", {})

    def is_ours(path: Path) -> bool:
        if path.name in hashes or not is_result(path):
            return hashes.get(path.name) == manifests.sha256(path) if path.is_file() else False
        # With no hash to go by, a column of the user's own makes it theirs.
        with path.open(encoding="latin-1") as file:
            return suffix != ".csv" or all(map(is_column, file.readline().rstrip("\n").split(",")))

    candidates = (out / (f"{stem}-{number}{suffix}" if number > 1 else f"{stem}{suffix}") for number in count(1))
    return next(path for path in candidates if not path.exists() or is_ours(path))


def _account(out: Path) -> dict[str, Any]:
    try:
        account = json.loads((out / ACCOUNT).read_bytes())
        return {"files": dict(account["files"]), "retired": list(map(str, account.get("retired", ())))}
    except (OSError, ValueError, LookupError, TypeError):
        return {}
