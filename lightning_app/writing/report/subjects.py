"""What a report speaks of: each channel, the two horizontals together, and all channels together."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

from lightning_app.analysis import ChannelAnalysis, Estimate, RecordingAnalysis, split_axis
from lightning_app.analysis.quality.grades import Unseen
from lightning_app.writing.names import printable

COLOURS = ("#1d62b0", "#d1551d", "#13a08a", "#8a63d2", "#b0348c", "#a58300")


@dataclass(frozen=True)
class Subject:
    """Estimates by name, with what the verdict allowed for in grading them."""

    name: str
    colour: str
    estimates: dict[str, Estimate]
    unseen: Unseen
    damaged: bool
    channel: ChannelAnalysis | None = None

    def title(self, name: str) -> str:
        """An estimate's label, with the motion that a spectrum is of: a velocity sensor's two differ in that."""
        label, channel = self.estimates[name].label, self.channel
        if channel is None or name not in ("psd", "fourier") or channel.record.quantity == "unknown":
            return label
        return (
            f"{label} of {'acceleration' if name == 'fourier' and channel.record.seismic else channel.record.quantity}"
        )


def of_channels(analysis: RecordingAnalysis) -> list[Subject]:
    """An unreliable channel has no estimates to show."""
    return [
        Subject(
            printable(channel.record.component),
            COLOURS[index % len(COLOURS)],
            {} if verdict.faults else channel.estimates,
            verdict.unseen,
            bool(channel.record.lost.any()),
            channel,
        )
        for index, (channel, verdict) in enumerate(zip(analysis.channels, analysis.verdicts, strict=True))
    ]


def of_horizontals(analysis: RecordingAnalysis) -> Subject | None:
    if not (verdict := analysis.rotd_verdict):
        return None
    return Subject(
        "RotD50", COLOURS[0], analysis.rotd, verdict.unseen, any(each.verdict.damaged for each in analysis.horizontals)
    )


def of_all(analysis: RecordingAnalysis) -> Subject:
    unseen = reduce(or_, (verdict.unseen for verdict in analysis.verdicts))
    damaged = any(channel.record.lost.any() for channel in analysis.channels)
    return Subject("Channels together", COLOURS[0], analysis.joint, unseen, damaged)


def abscissa(estimate: Estimate) -> str | None:
    """The axis along which an estimate is a curve: the last that has units. Without one, it goes in a table."""
    return next((axis for axis in reversed(estimate.axes) if split_axis(axis)[1] != "1"), None)


def coordinate(axis: str, value: object) -> str:
    """Such as "5% damped", "0.3 s" or "mode 2"."""
    stem, units = split_axis(axis)
    if isinstance(value, str):
        return printable(value)
    if axis == "damping":
        return f"{100 * value:g}% damped"  # type: ignore[operator]
    return f"{stem} {value:g}" if units == "1" else f"{value:g} {units}"
