"""A whole batch: find the records, skip those that are finished, do the rest, and write summary.csv."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.batch import folders
from lightning_app.glue.batch.folders import Manifest
from lightning_app.glue.batch.inputs import Group, Part, find_files, group, record_name, survey
from lightning_app.glue.batch.job import process
from lightning_app.glue.batch.settings import Settings
from lightning_app.glue.batch.workers import Workers, reason
from lightning_app.glue.results.tables import BATCH_COLUMNS, write_csv
from lightning_app.numerics.errors import InputError

Row = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """A record's rows of summary.csv, or the one row of a file that could not be read, which has no folder."""

    rows: list[Row]
    folder: Path | None = None
    skipped: bool = False


def run_batch(
    paths: Sequence[Path], out: Path, settings: Settings, jobs: int, announce: Callable[[Outcome, int], object]
) -> tuple[list[Outcome], Path]:
    """Reconstruct every record in `paths`, and return the outcomes and the path of the summary table.

    `announce` is called with each outcome as it comes, and with the number of records.
    """
    settings.check()
    inventory = [Path(settings.reading["inventory"]).resolve()] if settings.reading.get("inventory") else []
    files = find_files(paths, skip=lambda path: _is_output(path) or path.resolve() in inventory)
    if not files:
        raise InputError(f"there are no files to read in {', '.join(map(str, paths))}")
    protected = [*files, *inventory, Path(settings.method).resolve()]
    # The lock is taken only once there is something to write, but let go after the workers have ended.
    with ExitStack() as last, Workers(jobs) as workers:
        groups, outcomes = _survey(files, settings, workers)
        for outcome in outcomes:
            announce(outcome, len(groups))
        last.enter_context(folders.held(out))
        homes = folders.assign_folders(groups, settings.selection, out, protected)
        for outcome in _reconstruct(groups, homes, settings, workers):
            announce(outcome, len(groups))
            outcomes.append(outcome)
        return outcomes, _write_summary(out, outcomes)


def _survey(files: Sequence[Path], settings: Settings, workers: Workers) -> tuple[list[Group], list[Outcome]]:
    parts: list[Part] = []
    unread = []
    surveys = workers.run(survey, [(file, settings.reading) for file in files])
    for index, found in tqdm(surveys, "reading", len(files), leave=False, unit="file", disable=None, delay=1):
        if not isinstance(found, Exception):
            parts += found
        elif len(files) == 1:
            raise InputError(reason(found)) from found
        else:
            row = {"record": files[index].stem, "file": str(files[index]), "status": "failed", "error": reason(found)}
            unread.append(Outcome([row]))
    return group(parts), unread


def _reconstruct(
    groups: Sequence[Group], homes: Sequence[Path], settings: Settings, workers: Workers
) -> Iterator[Outcome]:
    waiting = []
    for members, home in zip(groups, homes, strict=True):
        if earlier := folders.finished(home, members, settings.stamp):
            manifest = replace(earlier, inputs=folders.inputs_of(members))
            if manifest != earlier:  # the inputs have moved
                folders.write_manifest(home, manifest)
            yield Outcome(_rows(manifest, home), home, skipped=True)
        else:
            waiting.append((members, home, settings))
    layout = "{percentage:3.0f}%|{bar}| {n:.0f}/{total} records [{elapsed}<{remaining}]"
    with tqdm(total=len(waiting), bar_format=layout, leave=False, disable=None, miniters=0, smoothing=0) as bar:
        tasks = [(*task, bar.update) if workers.in_process(len(waiting)) else task for task in waiting]
        for done, (index, found) in enumerate(workers.run(process, tasks), 1):
            bar.update(done - bar.n)
            members, home, _ = waiting[index]
            yield Outcome(_rows(_failed(members, found) if isinstance(found, Exception) else found, home), home)


def _failed(members: Group, error: Exception) -> Manifest:
    shared = {"record": record_name(members), "status": "failed", "error": reason(error)}
    rows = [
        {**shared, "input": number, "component": component}
        for number, part in enumerate(members)
        for component in part.components
    ]
    return Manifest(folders.inputs_of(members), "", rows)


def _rows(manifest: Manifest, home: Path) -> list[Row]:
    return [
        {
            **row,
            "file": manifest.inputs[row["input"]][0],
            "folder": f"{home.name}/{row['channel_folder']}" if "channel_folder" in row else None,
        }
        for row in manifest.rows
    ]


def _write_summary(out: Path, outcomes: Sequence[Outcome]) -> Path:
    """This run's rows, and those of the other results in `out` whose input has not since become unreadable."""
    rows = [row for outcome in outcomes for row in outcome.rows]
    homes = {outcome.folder for outcome in outcomes}
    unread = {outcome.rows[0]["file"] for outcome in outcomes if outcome.folder is None}
    for home, manifest in folders.results_in(out).items():
        if home not in homes:
            rows += [row for row in _rows(manifest, home) if row["file"] not in unread]
    rows.sort(key=lambda row: (row["record"], row["file"]))
    candidates = (out / (f"summary-{number}.csv" if number > 1 else folders.SUMMARY) for number in count(1))
    path = next(path for path in candidates if not path.exists() or _is_summary(path))
    with written_whole(path) as draft:
        write_csv(draft, BATCH_COLUMNS, ([row.get(column) for column in BATCH_COLUMNS] for row in rows))
    return path


def _is_summary(path: Path) -> bool:
    if not (path.match("summary*.csv") and path.is_file()):
        return False
    header = ",".join(BATCH_COLUMNS).encode() + b"\n"
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _is_output(path: Path) -> bool:
    return (path / folders.MANIFEST).exists() or _is_summary(path)
