"""A whole batch: find the records, skip those that are finished, do the rest, and write the overview."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lightning_app.glue.batch.inputs import StationFiles, group, surveyed
from lightning_app.glue.batch.job import Job, planned, process
from lightning_app.glue.batch.settings import Settings
from lightning_app.glue.batch.workers import Workers, reason
from lightning_app.reading.companions.search import Inputs, gather
from lightning_app.records import InputError
from lightning_app.writing import manifests
from lightning_app.writing.atomic import DiskFull
from lightning_app.writing.folder.overview import write_overview
from lightning_app.writing.tables.summary import Row, rows_of


@dataclass(frozen=True)
class Finished:
    """What came of a record, or of a file that could not be read, which has no folder."""

    manifest: manifests.Manifest
    folder: Path | None = None
    skipped: bool = False

    @property
    def rows(self) -> list[Row]:
        return rows_of(self.manifest, self.folder)


def run_batch(
    paths: Sequence[Path], out: Path, settings: Settings, workers: Workers, announce: Callable[[Finished, int], object]
) -> tuple[list[Finished], list[Path]]:
    """Reconstruct every record in `paths`, and return the outcomes and the paths of the overview's files.

    `announce` is called with each outcome as it comes, and with the number of records.
    """
    found = gather(paths, settings.reading)
    settings = replace(settings, reading={**settings.reading, "companions": found.companions})
    companions = (Path(file.stored_in) for file in found.companions.files)
    protected = [*found.files, *companions, Path(settings.drawing.name).resolve()]
    outcomes: list[Finished] = []
    # The lock is taken only once there is something to write, but let go after the workers have ended.
    with ExitStack() as last:
        try:
            with workers:
                stations, outcomes = _survey(found, settings.reading, workers)
                plans = [planned(members, station, settings) for station in stations for members in station]
                for outcome in outcomes:
                    announce(outcome, len(plans))
                last.enter_context(manifests.held(out))
                jobs = map(Job, plans, _homes(plans, out, settings, protected))
                for outcome in _reconstruct(
                    [(each, [*islice(jobs, len(each))]) for each in stations], settings, workers
                ):
                    announce(outcome, len(plans))
                    outcomes.append(outcome)
        except (DiskFull, KeyboardInterrupt, InputError):  # the last if a cluster's scheduler has gone
            if any(outcome.folder for outcome in outcomes):  # the tables must not go on showing what these replaced
                with suppress(DiskFull):  # the failed draft is gone, which may have left room for this
                    _write_overview(out, outcomes, settings)
            raise
        return outcomes, _write_overview(out, outcomes, settings)


def _write_overview(out: Path, outcomes: Sequence[Finished], settings: Settings) -> list[Path]:
    entries = [(outcome.manifest, outcome.folder) for outcome in outcomes]
    return write_overview(out, entries, page=not settings.outputs.flatfile_only)


def _homes(plans: Sequence[manifests.Manifest], out: Path, settings: Settings, protected: Sequence[Path]) -> list[Path]:
    homes = manifests.assign_folders(plans, settings.outputs.parent(out), protected)
    if settings.outputs.flatfile_only:  # a finished result has its rows already
        for index, folder in manifests.earlier_results(plans, out).items():
            if manifests.finished(folder, plans[index]):
                homes[index] = folder
    return homes


def _survey(found: Inputs, reading: dict[str, Any], workers: Workers) -> tuple[list[StationFiles], list[Finished]]:
    def run(function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> Iterable[tuple[int, Any]]:
        outcomes = workers.run(function, tasks)
        return tqdm(outcomes, "reading", len(tasks), leave=False, unit="file", disable=None, delay=1)

    parts, failures = surveyed(found, reading, run)
    if len(found.files) == len(failures) == 1 and not parts:
        raise InputError(reason(failures[found.files[0]]))
    return group(parts), [_failure(file, reason(error)) for file, error in failures.items()]


def _failure(file: Path, error: str) -> Finished:
    row = {"input": 0, "record": file.stem, "status": "failed", "error": error}
    return Finished(manifests.Manifest([[str(file), "", ""]], "", [row]))


def _reconstruct(
    stations: Sequence[tuple[StationFiles, Sequence[Job]]], settings: Settings, workers: Workers
) -> Iterator[Finished]:
    tasks = []
    for files, jobs in stations:
        waiting = {}
        for index, (plan, home) in enumerate(jobs):
            if earlier := manifests.finished(home, plan):
                if earlier.inputs != plan.inputs:  # they have moved
                    manifests.write_manifest(home, earlier := replace(earlier, inputs=plan.inputs))
                yield Finished(earlier, home, skipped=True)
            else:
                waiting[index] = Job(plan, home)
        tasks += [(files, waiting, settings)] if waiting else []
    layout = "{percentage:3.0f}%|{bar}| {n:.0f}/{total} records [{elapsed}<{remaining}]"
    total, done, alone = sum(len(task[1]) for task in tasks), 0, [len(jobs) for _, jobs in stations] == [1]
    with tqdm(total=total, bar_format=layout, leave=False, disable=None, miniters=0, smoothing=0) as bar:
        for number, outcomes in workers.run(process, tasks, threaded=alone, progress=bar.update):
            for index, (plan, home) in tasks[number][1].items():
                bar.update((done := done + 1) - bar.n)
                found = outcomes if isinstance(outcomes, Exception) else outcomes[index]
                if isinstance(found, DiskFull):
                    raise found
                if isinstance(found, Exception):
                    found = replace(
                        plan, rows=[row | {"status": "failed", "error": reason(found)} for row in plan.rows]
                    )
                yield Finished(found, home)
