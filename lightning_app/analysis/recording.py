"""A recording's channels side by side: their verdicts, and what is measured on several at once."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from itertools import combinations
from math import isclose
from operator import and_, or_

from lightning_app.analysis.channel import ChannelAnalysis
from lightning_app.analysis.ensemble import Ensemble
from lightning_app.analysis.measures.estimates import Estimate
from lightning_app.analysis.measures.evaluation import Evaluation
from lightning_app.analysis.measures.registry import MEASURES, Scope
from lightning_app.analysis.processing import corners
from lightning_app.analysis.quality.verdict import HEADLINES, Grading, Status, Verdict, grade_all, undamaged
from lightning_app.analysis.settings import CHOICES, Measuring
from lightning_app.analysis.station.depths import over_depth, spans_depths
from lightning_app.records import InputError, Recording, listed
from lightning_app.records.orientation import horizontals, vertical, why_no_horizontals

MOST_FULLY_PAIRED = 4  # channels; those of a larger array are each paired with the first
LONGEST_RATIO_SEGMENT_S = 81.92  # with longer ones H/V reaches below 0.12 Hz, where a sensor's tilt passes for a peak


@dataclass(frozen=True, eq=False)
class RecordingAnalysis:
    """All that is known of a recording, which is what its folder of results shows.

    Attributes:
        channels: Those that could be completed.
        failures: For each of the others, by its component, why not.
        array: The channels of the whole station, if it has sensors at several depths that are to be compared.
    """

    recording: Recording
    channels: Sequence[ChannelAnalysis]
    failures: dict[str, str] = field(default_factory=dict)
    array: Sequence[ChannelAnalysis] = ()

    @property
    def verdicts(self) -> list[Verdict]:
        return [channel.verdict for channel in self.channels]

    @cached_property
    def horizontals(self) -> Sequence[ChannelAnalysis]:
        """The two that RotD takes, or none."""
        return horizontal_pair(self.channels) or ()

    @cached_property
    def rotd(self) -> dict[str, Estimate]:
        """The measures of the two horizontals, by name."""
        return jointly(self.horizontals, "horizontals").named() if self.horizontals else {}

    @cached_property
    def rotd_verdict(self) -> Grading | None:
        """The grades of RotD50."""
        if not self.horizontals:
            return None
        verdicts, (first, second) = [channel.verdict for channel in self.horizontals], self.horizontals
        if not any(verdict.damaged for verdict in verdicts):
            return undamaged(first.usable & second.usable)
        peaks = {name: each for name, each in self.rotd.items() if name.startswith("rotd50") and not each.axes}
        return grade_all(peaks, self.rotd["rotd50"], reduce(or_, (verdict.unseen for verdict in verdicts)))

    @property
    def status(self) -> Status:
        """The worst of the channels'."""
        return max((verdict.status for verdict in self.verdicts), key=list(HEADLINES).index)

    @property
    def why_no_rotd(self) -> str:
        """A sentence; empty where there is RotD."""
        if self.horizontals:
            return ""
        if unreliable := [channel.record.component for channel in self.channels if channel.record.faults]:
            return f"RotD needs two sound horizontals, and {listed(unreliable)} cannot be trusted."
        if any(channel.record.ambient for channel in self.channels):
            return "RotD is not taken of ambient noise."
        otherwise = "It needs both horizontals as ground motion in known units, over mostly the same time."
        return why_no_horizontals(self.recording.channels) or otherwise

    @cached_property
    def joint(self) -> dict[str, Estimate]:
        """The measures of several channels that were asked for, by name. A pair's end in its numbers, from 1."""
        if not self.channels or not self.channels[0].more_measures:
            return {}
        found = {}
        for pair, first, second in self._pairs():
            between = f", {first.record.component} to {second.record.component}"
            for name, estimate in _measured([first, second], "pair").items():
                found[f"{name}_{pair[0] + 1}_{pair[1] + 1}"] = replace(estimate, label=estimate.label + between)
        records = [channel.record for channel in self.channels]
        level, upright = horizontals(records), vertical(records)
        if level and upright is not None and len({records[index].units for index in (*level, upright)}) == 1:
            found |= _measured([self.channels[index] for index in (*level, upright)], "components")
        return found | _measured(self.channels, "recording")

    def _pairs(self) -> Iterator[tuple[tuple[int, int], ChannelAnalysis, ChannelAnalysis]]:
        """The channels that are compared, after their indices."""
        array = self.array or self.channels
        if spans_depths([channel.record for channel in array]):
            yield from over_depth([channel.record for channel in self.channels], array)
            return
        for first, second in combinations(range(len(array)), 2):
            if len(array) <= MOST_FULLY_PAIRED or first == 0:
                yield (first, second), array[first], array[second]

    @property
    def not_measured(self) -> list[str]:
        """A sentence for each of the measures that were asked for and could not be given."""
        asked = self.channels[0].more_measures if self.channels else ()
        if not asked:
            return []
        names = {re.sub(r"_\d+_\d+$", "", name) for name in self.joint}.union(*(c.measures for c in self.channels))
        given = {MEASURES[name].choice for name in names & MEASURES.keys()}
        return [f"Not measured: {choice}, which needs {CHOICES[choice]}." for choice in asked if choice not in given]


def _measured(channels: Sequence[ChannelAnalysis], scope: Scope) -> dict[str, Estimate]:
    return {} if mismatch(channels) else jointly(channels, scope).named()


def horizontal_pair(channels: Sequence[ChannelAnalysis]) -> tuple[ChannelAnalysis, ChannelAnalysis] | None:
    """One instrument's two orthogonal horizontals, if they are known and RotD can be taken of them."""
    if not (indices := horizontals([channel.record for channel in channels])):
        return None
    pair = channels[indices[0]], channels[indices[1]]
    return pair if pair[0].record.seismic and pair[1].record.seismic and not mismatch(pair) else None


def jointly(channels: Sequence[ChannelAnalysis], scope: Scope) -> Evaluation:
    """These channels over the time that all cover, with the first one's settings."""
    if reason := mismatch(channels):
        raise InputError(f"{', '.join(each.record.component for each in channels)} cannot be combined: {reason}")
    recording = replace(channels[0].drawn.recording, channels=tuple(channel.record for channel in channels))
    ensemble = Ensemble(recording, tuple(channel.drawn.fills[0] for channel in channels))
    first = channels[0]
    usual_s = min(first.usual_segment_s, LONGEST_RATIO_SEGMENT_S) if scope == "components" else first.usual_segment_s
    settings = Measuring(**{"segment_s": usual_s, **first.given})
    channels = corrected_alike(channels) if scope != "recording" else channels
    usable = reduce(and_, (channel.usable for channel in channels))
    return Evaluation(ensemble, settings, [channel.steps for channel in channels], usable, scope)


def corrected_alike(channels: Sequence[ChannelAnalysis]) -> list[ChannelAnalysis]:
    """The channels with one correction, as they need if they are to be rotated or compared."""
    shared = corners.for_all([channel.needed for channel in channels])
    return [channel if channel.needed == shared else channel.changed(shared=shared) for channel in channels]


def mismatch(channels: Sequence[ChannelAnalysis]) -> str | None:
    """Why these channels cannot be measured together."""
    records = tuple(channel.record for channel in channels)
    if not all(isclose(record.dt_s, records[0].dt_s, rel_tol=1e-6) for record in records):
        return "their time steps differ"
    if len({len(channel.drawn) for channel in channels}) > 1:
        return "their numbers of draws differ"
    shared = Recording(records).overlap[0]
    if shared.stop - shared.start < max(2, 0.5 * max(record.values.size for record in records)):
        return "they share less than half of their time"
    return None
