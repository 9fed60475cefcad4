"""Which of an output folder's results have rows in its tables: for each recording, that of the latest run."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from pathlib import Path

from lightning_app.writing import manifests
from lightning_app.writing.manifests import Manifest

Entry = tuple[Manifest, Path | None]  # with its folder, which a file that could not be read has not


def standing(out: Path, entries: Sequence[Entry], retired: Collection[Path]) -> tuple[list[Entry], list[Path]]:
    """This run's entries with the earlier results that still stand, and the folders of those that never will again.

    Such a folder stays, since the user may want its report. Giving its inputs again brings it back.
    """
    rows_only, homes = out / manifests.ROWS_ONLY, {home for _, home in entries}
    by_mark = defaultdict(list)
    for manifest, _ in entries:
        for mark in _marks(manifest, moved=True):
            by_mark[mark].append(manifest)
    earlier = manifests.results_in(out) | (alone := manifests.results_in(rows_only))
    # 0.2.0 kept no account. Of a recording that is in both places, it had made the rows alone last.
    replaced = manifests.earlier_results(list(alone.values()), out).values()
    stand, gone = list(entries), []
    for home, manifest in earlier.items():
        if home in homes:
            continue
        moved = not all(Path(path).exists() for path, *_ in manifest.inputs)
        marks = [*_marks(manifest, moved), *((path, "unreadable") for path, *_ in manifest.inputs)]
        heirs = [heir for mark in marks for heir in by_mark.get(mark, ())]
        if home in retired or home in replaced or any(_outdates(heir, manifest) for heir in heirs):
            gone.append(home)
        elif not heirs:
            stand.append((manifest, home))
    for home in alone.keys() & gone:  # it holds nothing but its rows
        shutil.rmtree(home)
    return stand, [home for home in gone if home not in alone]


def _marks(manifest: Manifest, moved: bool) -> Iterator[Hashable]:
    """Two results that share one of these are of one recording.

    A run makes all the results of a file, so the path is enough. Of inputs that have been `moved` or deleted, only
    the contents can tell, or else the channels and their time.
    """
    selection = str(manifest.selection)
    for path, digest, _ in manifest.inputs:
        yield (path, selection) if digest else (path, "unreadable")
        if moved and digest:
            yield digest, selection
    times = filter(None, (manifest.flatfile.get(column) for column in ("start_time", "origin_time")))
    if moved and manifest.flatfile.get("station"):
        instrument = manifest.flatfile["instrument"]
        yield from ((instrument, row["component"], time, selection) for time in times for row in manifest.rows)


def _outdates(heir: Manifest, earlier: Manifest) -> bool:
    """A run that failed on the very same inputs hides the earlier result only from its own tables."""
    failed = all(row["status"] == "failed" for row in heir.rows)
    return not failed or heir.inputs != earlier.inputs
