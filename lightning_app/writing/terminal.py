"""Verdicts as the terminal shows them."""

from collections.abc import Iterable

from lightning_app.analysis import ChannelAnalysis, Estimate, RecordingAnalysis, Status
from lightning_app.analysis.measures.registry import SEA_STATES, WAVE_BAND
from lightning_app.writing.typesetting import figure, in_g

LEADING_MEASURES = ("pga", "pgv", "arias")


def verdict_lines(channel: ChannelAnalysis) -> list[str]:
    """The headline, the leading measures, the rest of the verdict, and what reading found."""
    verdict = channel.verdict
    headline, *details = verdict.lines()
    if channel.record.seismic and any(channel.measures[name].usable for name in LEADING_MEASURES):
        details.insert(
            0, _values((channel.measures[name] for name in LEADING_MEASURES), verdict.status, verdict.damaged)
        )
    if "waves" in channel.more_measures and "hm0" in (measures := channel.measures):
        low_hz, high_hz = (float(measures[name].band.median) for name in WAVE_BAND)
        values = _values((measures[name] for name in SEA_STATES), verdict.status, verdict.damaged)
        details.insert(0, f"Waves from {low_hz:g} to {high_hz:.3g} Hz: {values}")
    if channel.record.findings:
        details.append("Found on reading: " + " ".join(channel.record.findings))
    return [headline, *details]


def rotd_lines(analysis: RecordingAnalysis) -> list[str]:
    """RotD50's headline, peaks and grades, or why several channels of ground motion have none."""
    if not (verdict := analysis.rotd_verdict):
        expected = len(analysis.recording) > 1 and any(record.quantity != "unknown" for record in analysis.recording)
        return [f"No RotD50. {analysis.why_no_rotd}"] if expected else []
    pair = " and ".join(channel.record.component for channel in analysis.horizontals)
    damaged = any(channel.verdict.damaged for channel in analysis.horizontals)
    peaks = _values((analysis.rotd[name] for name in ("rotd50_pga", "rotd50_pgv")), verdict.status, damaged)
    return [f"RotD50 of {pair}: {verdict.headline}", *filter(None, [peaks]), *verdict.lines()]


def _values(measures: Iterable[Estimate], status: Status, damaged: bool) -> str:
    values: list[str] = []
    for measure in (measure for measure in measures if measure.usable):
        low, median, high = (figure(float(edge)) for edge in measure.band)
        level = "" if values else "range of the draws: " if status == "not judged" else "95%: "
        interval = f" ({level}{low} to {high})" if damaged else ""
        amounts = filter(None, [f"{median} {measure.units}", in_g(float(measure.band.median), measure.units)])
        values.append(f"{measure.label} {' = '.join(amounts)}{interval}")
    return f"{', '.join(values)}." if values else ""
