"""A channel's verdict as the terminal shows it."""

from lightning_app.glue.results.digest import ChannelDigest
from lightning_app.glue.results.report import figure

LEADING_MEASURES = ("pga", "pgv", "arias")


def verdict_lines(digest: ChannelDigest) -> list[str]:
    """The headline, the leading measures, the rest of the verdict, and what reading found."""
    headline, *details = digest.verdict.lines()
    if digest.measures:
        details.insert(0, _leading_measures(digest))
    if digest.record.findings:
        details.append("Found on reading: " + " ".join(digest.record.findings))
    return [headline, *details]


def _leading_measures(digest: ChannelDigest) -> str:
    status = digest.verdict.status
    values: list[str] = []
    for measure in (digest.measures[name] for name in LEADING_MEASURES):
        low, median, high = (figure(float(edge)) for edge in measure.band)
        level = "" if values else "range of the draws: " if status == "not judged" else "95%: "
        interval = "" if status == "complete" else f" ({level}{low} to {high})"
        values.append(f"{measure.label} {median} {measure.units}{interval}")
    return ", ".join(values) + "."
