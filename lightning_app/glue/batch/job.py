"""One recording, from its files to its folder of results."""

from dataclasses import replace
from pathlib import Path

from lightning_app.glue.batch.inputs import Group, read_recording, record_name, stamp_of
from lightning_app.glue.batch.settings import Settings
from lightning_app.glue.reconstruction import analysed
from lightning_app.records import Progress, silent
from lightning_app.writing.folder.recording import write_recording
from lightning_app.writing.manifests import Manifest

DRAWING_SHARE = 0.4  # of the time, for the progress bar


def planned(members: Group, settings: Settings) -> Manifest:
    parts = [([str(part.path), part.sha256, part.name], part.components) for part in members]
    plan = Manifest.planned(record_name(members), parts, stamp_of(members, settings.stamp), settings.selection)
    return replace(plan, outputs=settings.files)


def process(members: Group, folder: Path, settings: Settings, progress: Progress = silent) -> Manifest:
    """Write the recording's folder whole, unless every channel fails. The rows of the manifest say which did."""
    recording = read_recording(members, settings.reading)
    fills = settings.drawing.fills(recording, lambda share: progress(DRAWING_SHARE * share))
    inputs = [{"file": part.path.name, "sha256": part.sha256} for part in members]
    return write_recording(
        analysed(recording, fills, settings.drawing, settings.measuring),
        folder,
        settings.outputs,
        {"inputs": inputs, **settings.provenance},
        planned(members, settings),
        progress=lambda share: progress((1 - DRAWING_SHARE) * share),
    )
