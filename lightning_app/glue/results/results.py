"""The results of several channels, and what can be done with them together."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import lightning_app
from lightning_app.analysis.measures.estimates import Estimate
from lightning_app.analysis.recording import RecordingAnalysis, jointly
from lightning_app.glue.results.result import Result
from lightning_app.records import Floats, InputError, Recording
from lightning_app.records.grouping import recordings

if TYPE_CHECKING:
    from obspy import Stream


class Results(list[Result]):
    """A list with a `Result` for each channel. Draw k of each channel of a recording belongs with the others'."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Results(found) if isinstance(index, slice) else found

    @property
    def recordings(self) -> list["Results"]:
        """The channels of each instrument, where there are several."""
        return [Results(analysis.channels) for analysis in self._analyses()]  # type: ignore[arg-type]

    @property
    def recording(self) -> Recording:
        """The channels as they were read, with their `name`, `instrument`, `event` and `site`."""
        return self._only().recording

    @property
    def rotd(self) -> dict[str, Estimate]:
        """The estimates "rotd50" and "rotd100" of the two horizontals, as (draw, damping, period)."""
        analysis = self._only()
        if not analysis.rotd:
            raise InputError(f"there is no RotD. {analysis.why_no_rotd}")
        return analysis.rotd

    @property
    def joint(self) -> dict[str, Estimate]:
        """The measures of all channels together that were asked for, by name."""
        return self._only().joint

    def apply(self, function: Callable[[Floats], object], acceleration: bool = False) -> Estimate:
        """The estimate of `function(draw)`, for draws (channel, time) over the time that all channels cover.

        Draws are as recorded or, with `acceleration`, processed ground acceleration.
        """
        return jointly(self, "recording").applied(function, acceleration)

    def to_stream(self, draw: int = 0) -> "Stream":
        """One draw of every channel, as recorded and in the records' units, with the station's codes."""
        from obspy import Stream

        from lightning_app.writing.exports import to_trace

        return Stream([to_trace(result.draw(draw), result.record) for result in self])

    def write(self, folder: str | Path, truths: Mapping[str, Floats] | None = None, **outputs: Any) -> list[Path]:
        """Write what `gapspec reconstruct --out folder` does, and return each recording's report.

        Another result in the folder is never replaced.

        Args:
            folder: Each recording gets a folder of its own in it.
            truths: Complete records by component, for the figures to show.
            **outputs: export, export_draws, export_recorded, figures and flatfile_only, as the command's options.
                With the last there are no reports, and the list holds the flatfile's path.
        """
        from lightning_app.writing import manifests
        from lightning_app.writing.folder import overview, recording

        out, chosen, analyses = Path(folder), recording.Outputs(**outputs), self._analyses()
        provenances = [_provenance(analysis) for analysis in analyses]
        plans = list(map(_manifest, analyses, provenances))
        with manifests.held(out):
            homes = manifests.assign_folders(plans, chosen.parent(out))
            entries = [
                (recording.write_recording(analysis, home, chosen, provenance, manifest, truths), home)
                for analysis, home, provenance, manifest in zip(analyses, homes, provenances, plans, strict=True)
            ]
            _, flatfile, *_ = overview.write_overview(out, entries, page=not chosen.flatfile_only)
        if refusal := next((row["error"] for written, _ in entries for row in written.rows if "error" in row), None):
            raise InputError(f"{refusal}; all else is written in {out}")
        return [flatfile] if chosen.flatfile_only else [home / manifests.REPORT for home in homes]

    def _analyses(self) -> list[RecordingAnalysis]:
        """Kept, with what they have computed, for as long as the list holds the same results."""
        if vars(self).get("_analysed") != self:
            by_record = defaultdict(list)  # one record may have been reconstructed in several ways
            for result in self:
                by_record[result.record].append(result)
            self._analysed = list(self)
            self._found = [
                RecordingAnalysis(recording, [by_record[record].pop(0) for record in recording])
                for recording in recordings([result.record for result in self])
            ]
        return self._found

    def _only(self) -> RecordingAnalysis:
        if len(analyses := self._analyses()) != 1:
            names = ", ".join(each.recording.instrument or each.recording.name for each in analyses)
            raise InputError(f"these are {len(analyses)} recordings ({names}); take one of `.recordings`")
        return analyses[0]


def _provenance(analysis: RecordingAnalysis) -> dict[str, Any]:
    first = analysis.channels[0]
    models = [channel.model for channel in analysis.channels if channel.model != "none"]
    return {
        "inputs": [],
        "version": lightning_app.__version__,
        "model": models[0] if models else "none",
        "draws": len(first.drawn),
        "seed": first.seed,
        "options": first.given,
    }


def _manifest(analysis: RecordingAnalysis, provenance: Mapping[str, Any]) -> Any:
    """There is no file to tell these results by, so a hash of all that decides them stands in for one."""
    from lightning_app.writing.manifests import Manifest

    digest = hashlib.sha256(json.dumps(provenance).encode())
    for channel in analysis.channels:
        record = channel.record
        digest.update(f"{record.component} {record.fingerprint} {record.dt_s} {record.start_time}".encode())
        digest.update(np.ascontiguousarray(channel.drawn.fills[0]).data)
    name, components = analysis.recording.name, [record.component for record in analysis.recording]
    return Manifest.planned(name, [([f"sha256:{digest.hexdigest()}", digest.hexdigest(), name], components)])
