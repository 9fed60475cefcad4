"""The results of several channels, and what can be done with them together."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import numpy as np

from lightning_app.analysis import MEASURES, Estimate, RecordingAnalysis, jointly
from lightning_app.analysis.representatives import representatives
from lightning_app.glue.results.result import Result
from lightning_app.numerics.reduction import Representatives
from lightning_app.records import Floats, InputError, Record, Recording, recordings

if TYPE_CHECKING:
    from obspy import Stream


class Results(list[Result]):
    """A list with a `Result` for each channel. Draw k of each channel of a recording belongs with the others'."""

    _analysed: Sequence[Result] = ()  # what the list held when `_found` was made
    _found: Sequence[RecordingAnalysis] = ()

    @classmethod
    def of(cls, analyses: Sequence[RecordingAnalysis], order: Sequence[Record] | None = None) -> Self:
        """The channels of whole analyses, which are kept. By default they come in the analyses' order."""
        channels: list[Any] = [channel for analysis in analyses for channel in analysis.channels]
        by_record = {channel.record: channel for channel in channels}
        results = cls(channels if order is None else map(by_record.__getitem__, order))
        results._analysed, results._found = list(results), analyses
        return results

    @overload
    def __getitem__(self, index: SupportsIndex) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> "Results": ...
    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Results(found) if isinstance(index, slice) else found

    @property
    def recordings(self) -> list["Results"]:
        """The channels of each instrument, where there are several."""
        return [Results.of([analysis]) for analysis in self._analyses()]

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
        """The measures of all channels together that were asked for, by name. Of a downhole array: its pairs'."""
        analyses = self._analyses()
        if (
            len(analyses) > 1
            and all(each.array for each in analyses)
            and len({each.recording.site.station for each in analyses}) == 1
        ):
            return {name: found for each in analyses for name, found in each.joint.items() if name not in MEASURES}
        return self._only().joint

    def apply(self, function: Callable[[Floats], object], acceleration: bool = False) -> Estimate:
        """The estimate of `function(draw)`, for draws (channel, time) over the time that all channels cover.

        Draws are as recorded or, with `acceleration`, processed ground acceleration.
        """
        return jointly(self, "recording").applied(function, acceleration)

    def representatives(self, count: int) -> Representatives:
        """The `indices` and `weights` of `count` draws whose spectra span the ensemble's, the same for all channels."""
        return representatives(self._only().channels, count)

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
            **outputs: export, export_draws, export_representative, export_recorded, figures and flatfile_only, as the
                command's options. With the last there are no reports, and the list holds the flatfile's path.
        """
        from lightning_app.writing import manifests
        from lightning_app.writing.folder import overview, recording

        out, chosen, analyses = Path(folder), recording.Outputs(**outputs), self._analyses()
        plans = [_manifest(analysis, recording.provenance_of(analysis, recording.Outputs())) for analysis in analyses]
        with manifests.held(out):
            homes = manifests.assign_folders(plans, chosen.parent(out))
            entries = [
                (recording.write_recording(analysis, home, chosen, plan, truths), home)
                for analysis, home, plan in zip(analyses, homes, plans, strict=True)
            ]
            _, flatfile, *_ = overview.write_overview(out, entries, page=not chosen.flatfile_only)
        if refusal := next((row["error"] for written, _ in entries for row in written.rows if "error" in row), None):
            raise InputError(f"{refusal}; all else is written in {out}")
        return [flatfile] if chosen.flatfile_only else [home / manifests.REPORT for home in homes]

    def _analyses(self) -> Sequence[RecordingAnalysis]:
        """Made again only for a list that the user has put together or changed."""
        if self._analysed != self:
            self._analysed, self._found = list(self), list(_put_together(self))
        return self._found

    def _only(self) -> RecordingAnalysis:
        if len(analyses := self._analyses()) != 1:
            names = ", ".join(each.recording.instrument or each.recording.name for each in analyses)
            raise InputError(f"these are {len(analyses)} recordings ({names}); take one of `.recordings`")
        return analyses[0]


def rotd(first: Result, second: Result) -> dict[str, Estimate]:
    """(draw, damping, period) "rotd50" and "rotd100", at the first result's periods and dampings.

    Draw k of one channel is paired with draw k of the other, over the time that both cover.
    """
    if not (first.record.seismic and second.record.seismic):
        raise InputError("RotD needs two sound channels of ground acceleration or velocity in known units")
    return jointly([first, second], "horizontals").named(["rotd50", "rotd100"])


def _put_together(results: Sequence[Result]) -> Iterator[RecordingAnalysis]:
    """Channels that were drawn together stay so. Those that were loaded or drawn alone go by their labels."""
    piles: dict[tuple[Recording | None, int], list[Result]] = defaultdict(list)
    seen = Counter[tuple[Recording | None, Record]]()  # one record may have been reconstructed in several ways
    for result in results:
        whole = result.recording if result.recording and len(result.recording) > 1 else None
        seen[whole, result.record] += 1
        piles[whole, seen[whole, result.record]].append(result)
    for (whole, _), pile in piles.items():
        by_record = {result.record: result for result in pile}
        for found in [replace(whole, channels=tuple(by_record))] if whole else recordings(list(by_record)):
            yield RecordingAnalysis(found, [by_record[record] for record in found])


def _manifest(analysis: RecordingAnalysis, provenance: Mapping[str, Any]) -> Any:
    """There is no file to tell these results by, so a hash of all that decides them stands in for one."""
    from lightning_app.writing.manifests import SELECTING, Manifest

    digest = hashlib.sha256(json.dumps(provenance).encode())
    for channel in analysis.channels:
        record = channel.record
        digest.update(f"{record.component} {record.fingerprint} {record.dt_s} {record.start_time}".encode())
        digest.update(np.ascontiguousarray(channel.drawn.fills[0]).data)
    name, components = analysis.recording.name, [record.component for record in analysis.recording]
    plan = Manifest.planned(name, [([f"sha256:{digest.hexdigest()}", digest.hexdigest(), name], components)])
    options = provenance.get("options", {})
    return replace(plan, selection={name: options[name] for name in SELECTING if name in options})
