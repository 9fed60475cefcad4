"""One station, from its files to its recordings' folders of results."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lightning_app.analysis import Mending
from lightning_app.glue.batch.inputs import Group, StationFiles, read_station, stamp_of
from lightning_app.glue.batch.settings import Settings
from lightning_app.glue.batch.workers import attempt
from lightning_app.glue.reconstruction import analysed_at
from lightning_app.records import Progress, silent
from lightning_app.writing.folder.recording import write_recording
from lightning_app.writing.manifests import Manifest

DRAWING_SHARE, WRITING_SHARE = 0.4, 0.6  # of the time, for the progress bar


class Job(NamedTuple):
    """A recording that is to be written."""

    plan: Manifest
    home: Path


def planned(members: Group, station: StationFiles, settings: Settings) -> Manifest:
    parts = [
        ([str(path), digest, part.name], () if number else part.components)
        for part in members
        for number, (path, digest) in enumerate(part.files)
    ]
    plan = Manifest.planned(members[0].recording, parts, stamp_of(members, station, settings.stamp))
    return replace(plan, selection=settings.selection, outputs=settings.files)


def process(
    files: StationFiles, jobs: Mapping[int, Job], settings: Settings, progress: Progress = silent
) -> dict[int, Manifest | Exception]:
    """Do the jobs, which go by their recordings' indices. One's failure costs no other's result."""
    mending = Mending(read_station(files, settings.reading), settings.measuring, settings.drawing)

    def written(index: int) -> Manifest:
        analysis = analysed_at(mending, index, settings.reading, lambda share: progress(DRAWING_SHARE * share))
        plan, home = jobs[index]
        return write_recording(
            analysis, home, settings.outputs, plan, {}, lambda share: progress(WRITING_SHARE * share)
        )

    return {index: attempt(partial(written, index)) for index in jobs}
