"""The numbers behind a report's spectra, which report.js draws."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lightning_app.analysis import EvolutionaryEstimate, split_axis
from lightning_app.records import Floats
from lightning_app.writing.report.pages import packed
from lightning_app.writing.report.subjects import Subject, abscissa, coordinate
from lightning_app.writing.typesetting import typeset

Chart = dict[str, Any]

INK = "#1b2733"
SPECTRUM_POINTS = 1_000
EPSD_COLUMNS = 240
EPSD_CELLS = 300_000  # shared among the channels
EPSD_STEP_DB = 0.1
# A curve of the two horizontals together, the channels' curve that it goes with, and its name there.
OF_BOTH_HORIZONTALS = (("rotd50", "psa", "RotD50"), ("eas", "fourier", "EAS"))


def charts(subject: Subject) -> list[Chart]:
    """One for each curve of the subject, with zero fill beside it if anything was filled."""
    return [chart for name in subject.estimates for chart in _charts(subject, name)]


def overlaid(channels: Sequence[Subject], rotd: Subject | None) -> list[Chart]:
    """The channels' like curves together, with RotD50 on their response spectra and EAS on their Fourier spectra."""
    found = [chart for subject in channels for chart in charts(subject)]
    moving = [subject for subject in channels if "pga" in subject.estimates]
    for own, like, name in OF_BOTH_HORIZONTALS:
        if rotd and own in rotd.estimates:
            for chart in _charts(replace(rotd, name=name, colour=INK), own):
                found.append(chart | {"title": chart["title"].replace(rotd.title(own), moving[0].title(like))})
    merged: dict[tuple[str, str], Chart] = {}
    for chart in found:
        merged.setdefault((chart["title"], chart["y"]), chart | {"curves": []})["curves"] += chart["curves"]
    return list(merged.values())


def _charts(subject: Subject, name: str) -> Iterator[Chart]:
    estimate = subject.estimates[name]
    if not (axis := abscissa(estimate)):
        return
    x, (stem, x_units) = estimate.axes[axis], split_axis(axis)
    kept = np.flatnonzero(x > 0)  # the axis is logarithmic
    if not kept.size:
        return
    if kept.size > SPECTRUM_POINTS and stem != "time":
        kept = kept[np.unique(np.geomspace(1, kept.size, SPECTRUM_POINTS).round().astype(int)) - 1]
    kept = kept[np.argsort(x[kept])]
    edges = {**estimate.band._asdict(), "zero_fill": estimate.zero_fill}
    edges = edges if subject.damaged else {"median": edges["median"]}
    usable = np.broadcast_to(estimate.usable, estimate.zero_fill.shape)
    others = {other: points for other, points in estimate.axes.items() if other != axis}
    for index in np.ndindex(*map(len, others.values())):
        chosen = dict(zip(others, index, strict=True))
        at = tuple(chosen.get(each, kept) for each in estimate.axes)
        places = (coordinate(other, others[other][place]) for other, place in chosen.items())
        curve: Chart = {"name": subject.name, "colour": subject.colour, "x": packed(x[kept])}
        curve |= {"usable": packed(usable[at], "u1"), "all_usable": bool(usable[at].all())}
        curve["points"] = name == "eas"  # it is known at only a few frequencies, and is not smooth between them
        yield {
            "title": ", ".join([subject.title(name), *places]),
            "x": f"{stem.capitalize()} ({x_units})",
            "y": typeset(estimate.units),
            "linear": stem == "time",
            "in_g": estimate.units == "m/s2",
            "curves": [curve | {edge: packed(values[at]) for edge, values in edges.items()}],
        }


def evolutionary(epsd: EvolutionaryEstimate, damaged: bool, share: float) -> dict[str, Any]:
    """Each panel's true levels, however far below the colour scale they lie."""
    panels = {"mean": epsd.mean}
    if damaged:
        panels |= {"zero_fill": epsd.zero_fill, "low": epsd.low, "high": epsd.high}
    # Three decades of frequency, or more where the power lies lower.
    power = np.cumsum(epsd.mean.sum(axis=1) * np.gradient(epsd.frequency_hz))
    lowest = min(np.searchsorted(epsd.frequency_hz, epsd.frequency_hz[-1] / 1000), (power < 0.05 * power[-1]).sum())
    frequency_hz = epsd.frequency_hz[lowest:]
    columns = int(np.clip(share * EPSD_CELLS / (len(panels) * frequency_hz.size), 8, EPSD_COLUMNS))
    starts = np.arange(0, epsd.time_s.size, -(-epsd.time_s.size // columns))

    def averaged(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, axis=-1) / np.diff(starts, append=epsd.time_s.size)

    levels_db = {name: 10 * np.log10(averaged(panel[lowest:]).clip(1e-300)) for name, panel in panels.items()}
    usable = np.broadcast_to(epsd.usable, epsd.frequency_hz.shape)[lowest:]
    return {
        "time_s": packed(averaged(epsd.time_s)),
        "frequency_hz": packed(frequency_hz),
        "usable": packed(usable, "u1"),
        "all_usable": bool(usable.all()),
        "top_db": float(np.ceil(max(level.max() for level in levels_db.values()))),
        "step_db": EPSD_STEP_DB,
        "panels": {name: packed(np.round(level / EPSD_STEP_DB), "i2") for name, level in levels_db.items()},
    }
