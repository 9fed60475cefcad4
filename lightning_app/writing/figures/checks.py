"""The outcome of `gapspec check` as a table, as JSON and as a figure; and the like for a model in training."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from lightning_app.analysis.validation.tallies import Check, Tally
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.figures import plots

FORMAT_VERSION = 1
LEVELS = (np.arange(1, 20) / 20).tolist()
_COLOURS = (plots.BLUE, plots.VERMILION, plots.GREEN, "black")

Curves = Mapping[str, Mapping[float, float]]  # for each quantity, the share of the truth held at each level


def write_checks(folder: Path, title: str, checks: Sequence[Check], about: Mapping[str, Any]) -> None:
    """Write check.json, which starts with what `about` says, and calibration.png."""
    results = {
        one.pattern: {"damage": one.damage} | {tally.quantity: _summary(tally) for tally in one.outcomes}
        for one in checks
    }
    with written_whole(folder / "check.json") as draft:
        draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **about, "checks": results}, indent=1))
    panels = {one.pattern: {tally.quantity: _curve(tally) for tally in one.outcomes} for one in checks}
    with written_whole(folder / "calibration.png") as draft:
        calibration_figure(title, panels).savefig(draft, dpi=150)


def check_table(one: Check) -> str:
    lines = [
        f"{one.pattern}: {one.damage}",
        f"{'':<18}{'in the 95% band':>16}  {'':<18}{'error':>10}{'CRPS':>10}{'zero fill':>11}{'linear':>10}",
    ]
    for tally in one.outcomes:
        label, errors = f"{tally.quantity} ({tally.units})", tally.errors
        lines.append(
            f"  {label:<18}{tally.coverage():>7.1%} ± {100 * tally.margin:>4.1f}  {tally.verdict:<18}"
            f"{errors['mean']:>10.3g}{errors['crps']:>10.3g}{errors['zero_fill']:>11.3g}{errors['linear_fill']:>10.3g}"
        )
    return "\n".join(lines)


def calibration_figure(title: str, panels: Mapping[str, Curves]) -> Figure:
    """How often the truth was inside each central interval, against how often it should have been."""
    with matplotlib.rc_context(plots.STYLE):
        figure = plots.Sheet(figsize=(0.6 + 3.6 * len(panels), 4.2), layout="constrained")
        for ax, (name, curves) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            ax.plot([0, 100], [0, 100], color=plots.GREY, linewidth=0.7, linestyle="--")
            for (quantity, held), colour in zip(curves.items(), _COLOURS, strict=False):
                percent, label = 100 * np.array(list(held.items())).T, f"{quantity}: {held[0.95]:.1%} at 95%"
                ax.plot(*percent, "o-", color=colour, markersize=2.5, linewidth=1.2, label=label)
            ax.text(97, 4, "below the line:\nbands too narrow", color=plots.GREY, horizontalalignment="right")
            ax.set(title=name, xlabel="Interval claimed (%)", ylabel="Truth inside (%)", aspect=1, ylim=(0, 100))
            ax.legend(loc="upper left")
        figure.heading(title)
    return figure


def _curve(tally: Tally) -> dict[float, float]:
    return {level: tally.coverage(level) for level in LEVELS}


def _summary(tally: Tally) -> dict[str, Any]:
    return {
        "units": tally.units,
        "values": tally.ranks.size,
        "coverage": tally.coverage(),
        "margin": tally.margin,
        "verdict": tally.verdict,
        "errors": tally.errors,
        "calibration": {f"{level:g}": held for level, held in _curve(tally).items()},
    }
