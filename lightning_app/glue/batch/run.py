"""A whole batch: find the records, skip those that are finished, do the rest, and write the overview."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lightning_app.glue.batch.inputs import Group, Part, group, survey
from lightning_app.glue.batch.job import planned, process
from lightning_app.glue.batch.settings import Settings
from lightning_app.glue.batch.workers import Workers, reason
from lightning_app.reading.assembly.channels import NoChannel
from lightning_app.reading.companions.search import files_named, gather
from lightning_app.records import InputError
from lightning_app.writing import manifests
from lightning_app.writing.atomic import DiskFull
from lightning_app.writing.folder.overview import is_overview, write_overview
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
    named = settings.reading.get("inventory"), settings.reading.get("event")
    files, companions = gather(paths, *named, skip=_is_output)
    protected = [*files, *companions, *files_named(*named), Path(settings.drawing.name).resolve()]
    outcomes: list[Finished] = []
    # The lock is taken only once there is something to write, but let go after the workers have ended.
    with ExitStack() as last:
        try:
            with workers:
                groups, outcomes = _survey(sorted(files), {**settings.reading, "companions": companions}, workers)
                for outcome in outcomes:
                    announce(outcome, len(groups))
                last.enter_context(manifests.held(out))
                homes = _homes([planned(members, settings) for members in groups], out, settings, protected)
                for outcome in _reconstruct(groups, homes, settings, workers):
                    announce(outcome, len(groups))
                    outcomes.append(outcome)
        except (DiskFull, KeyboardInterrupt):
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


def _survey(files: Sequence[Path], reading: dict[str, Any], workers: Workers) -> tuple[list[Group], list[Finished]]:
    parts: list[Part] = []
    unread, unchosen = [], []
    surveys = workers.run(survey, [(file, reading) for file in files])
    for index, found in tqdm(surveys, "reading", len(files), leave=False, unit="file", disable=None, delay=1):
        if not isinstance(found, Exception):
            parts += found
            if found[0].broken_members:
                unread.append(_failure(files[index], found[0].broken_members))
        elif len(files) == 1:
            raise InputError(reason(found)) from found
        elif isinstance(found, NoChannel):
            unchosen.append(found)
        else:
            unread.append(_failure(files[index], reason(found)))
    if unchosen and not parts:
        raise unchosen[0]
    return group(parts), unread


def _failure(file: Path, error: str) -> Finished:
    row = {"input": 0, "record": file.stem, "status": "failed", "error": error}
    return Finished(manifests.Manifest([[str(file), "", ""]], "", [row]))


def _reconstruct(
    groups: Sequence[Group], homes: Sequence[Path], settings: Settings, workers: Workers
) -> Iterator[Finished]:
    waiting = []
    for members, home in zip(groups, homes, strict=True):
        plan = planned(members, settings)
        if earlier := manifests.finished(home, plan):
            manifest = replace(earlier, inputs=plan.inputs)
            if manifest != earlier:  # the inputs have moved
                manifests.write_manifest(home, manifest)
            yield Finished(manifest, home, skipped=True)
        else:
            waiting.append((members, home, settings))
    layout = "{percentage:3.0f}%|{bar}| {n:.0f}/{total} records [{elapsed}<{remaining}]"
    with tqdm(total=len(waiting), bar_format=layout, leave=False, disable=None, miniters=0, smoothing=0) as bar:
        results = workers.run(process, waiting, threaded=len(groups) == 1, progress=bar.update)
        for done, (index, found) in enumerate(results, 1):
            bar.update(done - bar.n)
            if isinstance(found, DiskFull):
                raise found
            members, home, _ = waiting[index]
            if isinstance(found, Exception):
                plan = planned(members, settings)
                found = replace(plan, rows=[row | {"status": "failed", "error": reason(found)} for row in plan.rows])
            yield Finished(found, home)


def _is_output(path: Path) -> bool:
    return (path / manifests.MANIFEST).exists() or is_overview(path)
