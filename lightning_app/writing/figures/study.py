"""A study's figures: Figs. 9 to 13 of the journal paper, and the conference paper's comparison."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, product
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy.stats import gaussian_kde

from lightning_app.analysis.validation.study import MOTION_PERIODS_S, Case, Model
from lightning_app.numerics.bands import Band
from lightning_app.numerics.ground_motion.response_spectra import response_spectrum
from lightning_app.numerics.patterns import PATTERNS
from lightning_app.numerics.scoring.simple_fills import FILLS
from lightning_app.numerics.spectra import epsd
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.figures import plots

_COLOURS = (plots.BLUE, "#E69F00", plots.GREEN, "#CC79A7", "#56B4E9", "#882255")
_FILL_STYLES = {"zero_fill": plots.ZERO_FILL, "linear_fill": {"color": plots.GREY, "linestyle": ":"}}
_NAMES = ("fig09_density", "fig10_psd", "fig11_error", "fig12_spectra", "fig13_coverage", "epsd", "motions")


def clear_figures(out: Path) -> None:
    """Remove the figures of an earlier report, which may have had other settings or records."""
    for pattern, name in product(PATTERNS, _NAMES):
        _path(out, pattern, name).unlink(missing_ok=True)


def _path(out: Path, pattern: str, name: str) -> Path:
    return out / "figures" / pattern / f"{name}.png"


class StudyFigures:
    """The figures of one pattern. Those of single cases show the first record, and each architecture's best window."""

    def __init__(
        self,
        pattern: str,
        scores: pd.DataFrame,
        models: Sequence[Model],
        cases: Sequence[Case],
        cell: Callable[[Model, Case], Any],
    ) -> None:
        """`cell` gives a model's cell of a case, or None if that is not finished."""
        self.pattern, self.cell = pattern, cell
        self.scores = scores[scores["pattern"] == pattern]
        cases = [case for case in cases if case.pattern == pattern]
        first = [case for case in cases if case.truth is cases[0].truth and not case.repeat]
        self.cases = sorted(first, key=lambda case: case.missing)
        families = [family for family in self.scores["family"].unique() if family not in FILLS]
        error = self.scores.groupby("key")["e"].mean()
        done = [model for model in models if all(cell(model, case) for case in self.cases)]
        kin = [[model for model in done if model.family == family] for family in families]
        self.best = [min(windows, key=lambda model: error[model.key]) for windows in kin if windows]
        self.styles: dict[str, Any] = {
            family: {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.2}
            for family, colour, marker in zip(families, cycle(_COLOURS), cycle("os^Dv"))
        } | _FILL_STYLES

    def save(self, out: Path) -> None:
        """Write figures/PATTERN/NAME.png."""
        error = {"e": "e (over the record's RMS)"}
        spectra = {"w_f_hz": "W_f (Hz)", "delta95": "δ95 (1/Hz)"}
        coverage = {"p95_time": "P95 of lost samples", "p95_frequency": "P95 of the PSD"}
        self._write(out, "fig11_error", 3.6, partial(self._trends, error))
        self._write(out, "fig12_spectra", 3.4, partial(self._trends, spectra))
        self._write(out, "fig13_coverage", 3.4, partial(self._trends, coverage))
        if self.best:
            rows_in = 0.9 + 1.7 * len(self.best)
            self._write(out, "fig09_density", 3.4, self._density)
            self._write(out, "fig10_psd", rows_in, partial(self._panels, self._psd, "Frequency (Hz)", "PSD"))
            if "epsd" in self._cell(0, self.cases[0]):
                self._write(out, "epsd", rows_in + 1.7, self._evolutionary)
                self._write(out, "motions", rows_in, partial(self._panels, self._motions, "Period (s)", "PSA"))

    def _write(self, out: Path, name: str, height_in: float, draw: Callable[[Figure], None]) -> None:
        with matplotlib.rc_context(plots.STYLE), written_whole(_path(out, self.pattern, name)) as draft:
            figure = Figure(figsize=(plots.WIDTH_IN, height_in), layout="constrained")
            draw(figure)
            marks, labels = figure.axes[0].get_legend_handles_labels()
            if marks:
                figure.legend(marks, labels, loc="outside lower center", ncols=min(5, len(marks)))
            figure.savefig(draft, dpi=130)

    def _nearest(self, share: float) -> Case:
        return min(self.cases, key=lambda case: abs(case.missing - share))

    @property
    def _columns(self) -> list[Case]:
        return list(dict.fromkeys(map(self._nearest, (0.3, 0.5, 0.7))))

    def _cell(self, row: int, case: Case) -> dict[str, Any]:
        return self.cell(self.best[row], case)

    def _trends(self, names: dict[str, str], figure: Figure) -> None:
        """Scores against the missing share: the mean over an architecture's windows, and 95% of them shaded."""
        for ax, (name, label) in zip(figure.subplots(1, len(names), squeeze=False)[0], names.items(), strict=True):
            scores = self.scores.reindex(columns=["family", "key", "missing", name]).dropna()
            for family, cells in scores.groupby("family", sort=False):
                table = cells.pivot_table(name, index="key", columns="missing")
                percent, style = 100 * table.columns, self.styles[family]
                ax.plot(percent, table.mean(), **style | {"label": family})
                ax.fill_between(percent, *table.quantile([0.025, 0.975]).values, color=style["color"], alpha=0.2, lw=0)
            if name.startswith("p95"):
                ax.axhline(0.95, color="black", linewidth=0.7, linestyle=":", label="95%")
            ax.set(xlabel="Missing (%)", ylabel=label, xmargin=0.03)

    def _density(self, figure: Figure) -> None:
        ax, case = figure.subplots(), self._nearest(0.2)
        for row, model in enumerate(self.best):
            cell, colour = self._cell(row, case), self.styles[model.family]["color"]
            draws = cell["psd_at"][2:]
            if draws.std() > 1e-9 * draws.mean():
                grid = np.linspace(max(0, draws.min() - draws.std()), draws.max() + draws.std(), 200)
                ax.plot(grid, gaussian_kde(draws)(grid), color=colour, label=model.label)
            else:
                ax.axvline(draws[0], color=colour, label=model.label)
        ax.axvline(cell["psd_at"][0], **plots.TRUTH)
        ax.axvline(cell["psd_at"][1], **plots.ZERO_FILL)
        title = f"{plots.legible(case.name)}, {case.missing:.0%} missing, at {cell['at_hz']:.2g} Hz"
        units = plots.pretty(f"({case.damaged.units})^2/Hz")
        ax.set(title=title, xlabel=f"PSD, {units}", ylabel="Probability density", ylim=(0, None), xmargin=0.04)

    def _panels(self, draw: Callable[[Axes, Case, dict], None], x: str, y: str, figure: Figure) -> None:
        """Models down, missing shares across."""
        axes = figure.subplots(len(self.best), len(self._columns), sharex=True, sharey=True, squeeze=False)
        for (row, column), ax in np.ndenumerate(axes):
            case = self._columns[column]
            draw(ax, case, self._cell(row, case))
            units = plots.pretty(f"({case.damaged.units})^2/Hz" if y == "PSD" else case.damaged.units)
            ax.set(title=f"{self.best[row].label}, {case.missing:.0%}", xlabel=x, ylabel=f"{y}, {units}")
            ax.label_outer()

    def _psd(self, ax: Axes, case: Case, cell: dict) -> None:
        shown = cell["frequency_hz"] <= 0.8 * cell["frequency_hz"][-1]
        truth, zero_fill, *edges = cell["psd"][:, shown]
        plots.spectrum(ax, cell["frequency_hz"][shown], Band(*edges), zero_fill, truth, centre="mean")

    def _motions(self, ax: Axes, case: Case, cell: dict) -> None:
        ax.plot(MOTION_PERIODS_S, cell["motion_psa"].T, color=plots.GREEN, linewidth=0.4, alpha=0.3)
        ax.plot(MOTION_PERIODS_S, np.median(cell["motion_psa"], axis=0), color=plots.GREEN, label="new motions")
        true = response_spectrum(case.truth.values, case.truth.dt_s, MOTION_PERIODS_S)
        ax.plot(MOTION_PERIODS_S, true, **plots.TRUTH)
        plots.logarithmic(ax, "xy")

    def _evolutionary(self, figure: Figure) -> None:
        first = self.cases[0]
        true = epsd(first.truth.values, first.damaged.dt_s)
        floor = true.density.max() / 1e3
        norm = LogNorm(floor, true.density.max())
        axes = figure.subplots(1 + len(self.best), len(self._columns), sharex=True, sharey=True, squeeze=False)
        for (row, column), ax in np.ndenumerate(axes):
            case = self._columns[column]
            density = self._cell(row - 1, case)["epsd"] if row else true.density
            mesh = ax.pcolormesh(true.time_s, true.frequency_hz, density.clip(floor), norm=norm, cmap="magma_r")
            title = f"{self.best[row - 1].label}, {case.missing:.0%}" if row else f"truth; {case.missing:.0%} shaded"
            if not row:
                marks = {"transform": ax.get_xaxis_transform(), "color": plots.SKY, "alpha": 0.4, "linewidth": 0}
                ax.fill_between(case.damaged.time_s, 0, 1, where=case.damaged.lost, **marks)
            plots.logarithmic(ax, "y")
            ax.set(title=title, xlabel="Time (s)", ylabel="Frequency (Hz)", ylim=true.frequency_hz[-1] / np.r_[100, 1])
            ax.label_outer()
        label = f"Mean evolutionary PSD, {plots.pretty(f'({first.damaged.units})^2/Hz')}"
        figure.colorbar(mesh, ax=axes, label=label, format=plots.Powers(), aspect=40).minorticks_off()
