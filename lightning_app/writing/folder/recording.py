"""The one writer of a recording's folder, for `reconstruct`, `predict`, `demo` and Python."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import lightning_app
from lightning_app.analysis import MEASURES, ChannelAnalysis, RecordingAnalysis
from lightning_app.analysis.representatives import check_count, representatives
from lightning_app.numerics.ground_motion.intensity import MEASURES as INTENSITY_MEASURES
from lightning_app.records import Floats, InputError, Progress, option, silent
from lightning_app.writing import exports
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.folder.overview import page_path
from lightning_app.writing.manifests import REPORT, ROWS_ONLY, Manifest, seal
from lightning_app.writing.names import safe_name, unused_name
from lightning_app.writing.remarks import remarks
from lightning_app.writing.tables import estimates, flatfile, shakemap
from lightning_app.writing.tables.summary import channel_row
from lightning_app.writing.terminal import rotd_lines, verdict_lines

Truths = Mapping[str, Floats]  # complete records, by component


@dataclass(frozen=True)
class Outputs:
    """What is written beside the results, the tables and the report.

    Attributes:
        export: The formats in which to write draws.
        export_draws: How many of the first draws to write; None for all.
        export_representative: How many draws to write that stand for all, with their weights.
        export_recorded: Whether at2 and txt hold the samples as recorded, in place of processed acceleration.
        figures: Whether to write each channel's PNG figures.
        flatfile_only: Whether to keep nothing of a recording but its rows of flatfile.csv and summary.csv.
    """

    export: Sequence[str] = ()
    export_draws: int | None = None
    export_recorded: bool = False
    figures: bool = True
    flatfile_only: bool = False
    export_representative: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "export", exports.formats_in(self.export))
        if self.export_draws is not None and (self.export_draws < 1 or not self.export):
            raise InputError(f"{option('export_draws')} must be at least 1, and needs {option('export')}")
        if self.export_representative is not None:
            check_count(self.export_representative)
            if self.export_draws or not self.export:
                raise InputError(
                    f"{option('export_representative')} needs {option('export')}, and takes the place of "
                    f"{option('export_draws')}"
                )
        if self.flatfile_only and self.export:
            raise InputError(f"{option('flatfile_only', True)} writes no draws; leave out it or {option('export')}")

    def parent(self, out: Path) -> Path:
        """Where the recordings' folders go."""
        return out / ROWS_ONLY if self.flatfile_only else out


def provenance_of(analysis: RecordingAnalysis, outputs: Outputs) -> dict[str, Any]:
    """All that decided a recording's files, as plain values. Empty if no channel could be completed."""
    if not analysis.channels:
        return {}
    first, sources = analysis.channels[0], [record.source for record in analysis.recording]
    files = [file for source in sources for file in source.inputs]
    files += [file for source in sources for file in (source.inventory, source.catalog) if file]
    exported = {name: value for name, value in asdict(outputs).items() if value and name.startswith("export")}
    return {
        "inputs": [file._asdict() for file in dict.fromkeys(files)],
        "version": lightning_app.__version__,
        "model": next((channel.model for channel in analysis.channels if channel.model != "none"), "none"),
        "draws": len(first.drawn),
        "seed": first.seed,
        "options": json.loads(json.dumps({**first.options, **first.given, **exported})),
    }


def write_recording(
    analysis: RecordingAnalysis,
    folder: Path,
    outputs: Outputs,
    manifest: Manifest,
    truths: Truths | None = None,
    progress: Progress = silent,
) -> Manifest:
    """Write the folder whole, and return `manifest` with each channel's outcome added to its row.

    If every channel failed, an earlier result is left as it is.
    """
    provenance = provenance_of(analysis, outputs)
    cells: dict[str, dict[str, Any]]
    cells = {component: {"status": "failed", "error": error} for component, error in analysis.failures.items()}
    for channel in analysis.channels:  # all that is needed at once, so that the draws are processed only once
        if not outputs.flatfile_only:
            channel.evaluation.named()
        elif channel.record.lost.any():
            channel.evaluation.named([*INTENSITY_MEASURES, "psa"])
        row = channel_row(channel, provenance)
        cells[channel.record.component] = row | {"status": "ok", "lines": verdict_lines(channel)}
    rows = [row | cells[row["component"]] for row in manifest.rows]
    if analysis.channels and (lines := rotd_lines(analysis)):
        rows[0]["rotd_lines"] = lines
    cells_of_all = flatfile.measured_cells(analysis, provenance)
    manifest = replace(
        manifest, rows=rows, flatfile=cells_of_all, shakemap=shakemap.channels_of(analysis), remarks=remarks(analysis)
    )
    if analysis.channels:
        with written_whole(folder) as draft:
            if not outputs.flatfile_only:
                _write_files(analysis, draft, outputs, rows, truths or {}, page_path(folder.parent).name, progress)
            seal(draft, folder, manifest)
    return manifest


def _write_files(
    analysis: RecordingAnalysis,
    folder: Path,
    outputs: Outputs,
    rows: list[dict],
    truths: Truths,
    page: str,
    progress: Progress,
) -> None:
    """Each channel's row learns its folder, and of any export that was refused."""
    # A flatfile needs none of these libraries, which take a second to load.
    from lightning_app.writing import netcdf
    from lightning_app.writing.report import write_report

    taken = {REPORT, estimates.SUMMARY, "measures.csv", netcdf.JOINT_FILE_NAME}
    taken |= {f"{name}.csv" for name in (*MEASURES, *analysis.joint)}
    homes = [unused_name(safe_name(channel.record.component), taken) for channel in analysis.channels]
    provenance = provenance_of(analysis, outputs)
    by_component = {row["component"]: row for row in rows}
    selection = _selection(analysis, outputs)
    for channel, home in zip(analysis.channels, homes, strict=True):
        netcdf.save(channel, folder / home / netcdf.FILE_NAME)
        row = by_component[channel.record.component]
        row["channel_folder"] = home
        if refusals := _export(selection, channel, folder / home, outputs.export, provenance):
            row |= {"status": "not exported", "error": "; ".join(refusals)}
        if outputs.figures:
            from lightning_app.writing.figures.channel import Figures

            Figures(channel, truths.get(channel.record.component)).save(folder / home)
        progress(1 / len(homes))
    row["lines"] = [*row["lines"], *analysis.not_measured]
    if analysis.joint:
        netcdf.save_joint(analysis.joint, folder / netcdf.JOINT_FILE_NAME)
    failures = {row["component"]: row["error"] for row in rows if "error" in row}
    contents = estimates.Contents(analysis, homes, failures, provenance)
    estimates.write_tables(contents, folder)
    write_report(contents, folder / REPORT, page)


def _selection(analysis: RecordingAnalysis, outputs: Outputs) -> exports.Selection:
    channels = analysis.channels
    if outputs.export_representative:
        indices, weights = representatives(channels, outputs.export_representative)
        return exports.Selection(channels, outputs.export_recorded, indices.tolist(), weights.tolist())
    all_draws = max(len(channel.drawn) for channel in channels)
    return exports.Selection(channels, outputs.export_recorded, range(all_draws)[: outputs.export_draws])


def _export(
    selection: exports.Selection, channel: ChannelAnalysis, home: Path, formats: Sequence[str], provenance: Mapping
) -> list[str]:
    """Why each format that was refused, was."""
    refusals = []
    for format in formats:
        try:
            selection.write(channel, format, home / format, provenance)
        except InputError as error:
            refusals.append(str(error))
    return refusals
