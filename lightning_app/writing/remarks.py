"""What the event page says of a recording beyond its flatfile row. Its manifest keeps that for later runs."""

from collections import defaultdict
from typing import Any

from lightning_app.analysis import ChannelAnalysis, RecordingAnalysis, losses
from lightning_app.records import Caution, Fault, Finding, Limit, sentence


def remarks(analysis: RecordingAnalysis) -> dict[str, Any]:
    """The `tags` that name its damage and flags, the `notes` that explain them, and RotD50's `grades` by column."""
    return {
        "tags": list(dict.fromkeys(tag for channel in analysis.channels for tag in tags(channel))),
        "notes": _notes(analysis),
        "grades": _grades(analysis),
    }


def tags(channel: ChannelAnalysis) -> list[str]:
    """A word or two for each kind of damage and each flag; of an unreliable channel, only for its faults."""
    lost, unreliable = losses(channel.record), bool(channel.record.faults)
    damage = [] if unreliable else [tag for tag, mask in (("gaps", lost.gaps), ("clipped", lost.clipped)) if mask.any()]
    kinds = Fault if unreliable else Limit | Caution
    return damage + [flag.code.replace("_", " ") for flag in channel.verdict.flags if isinstance(flag.code, kinds)]


def _notes(analysis: RecordingAnalysis) -> list[tuple[list[str], str]]:
    """Each sentence once, with the channels that it concerns; with none if that is all of them."""
    concerned = defaultdict(list)
    for channel, verdict in zip(analysis.channels, analysis.verdicts, strict=True):
        damage = [verdict.lost] if verdict.damaged else []
        findings = [sentence(flag) for flag in verdict.flags if isinstance(flag.code, Finding)]
        for words in verdict.faults or [*damage, *verdict.cautions, *findings]:
            concerned[words].append(channel.record.component)
    for component, error in analysis.failures.items():
        concerned[f"{error.rstrip('.')}."].append(component)
    together = defaultdict(list)
    for words, names in concerned.items():
        together[() if len(names) == len(analysis.recording) else tuple(names)].append(words)
    notes = [(list(names), " ".join(together[names])) for names in sorted(together, key=bool)]
    sound = [channel for channel in analysis.channels if channel.record.seismic]
    if sound and len(sound) == len(analysis.recording) and not analysis.horizontals:  # else the notes say why
        notes.append(([], f"No RotD50. {analysis.why_no_rotd}"))
    return notes


def _grades(analysis: RecordingAnalysis) -> dict[str, int]:
    """Indices into GRADES; none where nothing was filled, or the draws are too few."""
    if not (verdict := analysis.rotd_verdict) or not (scale := verdict.scale):
        return {}
    stems = (f"rotd50_psa_{period_s:g}s" for period_s in scale.points)
    return verdict.grades | dict(zip(stems, scale.grades, strict=True))
