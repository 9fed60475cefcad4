"""Testing a method's intervals on a user's own record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from lightning_app.glue.reconstruction import check_size
from lightning_app.glue.results import plots
from lightning_app.numerics import scores
from lightning_app.numerics.baselines import FILLS
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.hiding import clip_lower, hide_alike
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.record import Floats, Record, spans
from lightning_app.numerics.response import response_spectrum
from lightning_app.numerics.spectra import psd

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer

PATTERNS = ("alike", "random", "gaps", "clip")
MIN_DRAWS = 40  # with fewer, a truth beyond every draw could count as inside the 95% band
ACCEPTED = (0.92, 0.98)
LEVELS = np.arange(0, 21) / 20
_BLOCKS = 20
_PERIODS_S = np.geomspace(0.1, 4, 16)


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one quantity fared over all trials.

    Attributes:
        ranks: The truth's place among the draws, in order of time or frequency.
        errors: Mean absolute errors, in `units`, of the ensemble mean and of each simple fill; and the CRPS.
    """

    quantity: str
    units: str
    ranks: Floats
    errors: dict[str, float]

    def coverage(self, level: float = 0.95) -> float:
        return float(np.mean(np.abs(self.ranks - 0.5) < level / 2))

    @property
    def margin(self) -> float:
        """Two standard errors of the coverage, from blocks, since neighbours are right or wrong together."""
        blocks = np.array_split(np.abs(self.ranks - 0.5) < 0.475, min(_BLOCKS, self.ranks.size))
        spread = np.var([block.mean() for block in blocks]) / max(1, len(blocks) - 1)
        return 2 * float(np.sqrt(max(spread, 0.95 * 0.05 / self.ranks.size)))

    @property
    def verdict(self) -> str:
        coverage = self.coverage()
        if ACCEPTED[0] <= coverage <= ACCEPTED[1]:
            return "holds"
        if abs(coverage - 0.95) <= self.margin:
            return "too few to tell"
        return "too narrow" if coverage < 0.95 else "wider than needed"

    def summary(self) -> dict[str, Any]:
        return {
            "units": self.units,
            "values": self.ranks.size,
            "coverage": self.coverage(),
            "margin": self.margin,
            "verdict": self.verdict,
            "errors": self.errors,
            "calibration": {f"{level:g}": self.coverage(level) for level in LEVELS[1:-1]},
        }


@dataclass(frozen=True, eq=False)
class Check:
    """One kind of damage, in words, and the outcomes: the samples' first, then the spectra's if the truth is whole."""

    pattern: str
    damage: str
    outcomes: list[Outcome]


def patterns_for(record: Record) -> list[str]:
    """Damage of each kind that the record has; for a complete one, the two kinds that the papers study."""
    own = ["alike"] * bool(record.missing.any()) + ["clip"] * bool(record.clipped.any())
    return own or ["random", "gaps"]


def check(
    record: Record,
    imputer: "Imputer",
    pattern: str,
    *,
    share: float = 0.3,
    gaps: int = 10,
    rail: float = 0.6,
    trials: int = 10,
    draws: int = 100,
    seed: int = 0,
    progress: Callable[[float], object] = lambda share: None,
) -> Check:
    """Hide observed samples, reconstruct them and compare.

    Args:
        record: Complete or damaged.
        imputer: The method under test.
        pattern: "alike" mimics the missing samples. "random" and "gaps" lose `share` of the record, the latter
            in `gaps` stretches. "clip" clips at `rail` times the record's rails, or its peak, in a single trial.
        trials: How many times to hide samples, each time in other places.
        draws: The size of each ensemble.
        seed: Of the damage and the draws.
        progress: Called with each share of the work as it is done.
    """
    check_size(record, draws, seed)
    if draws < MIN_DRAWS or trials < 1:
        raise InputError(f"a check needs at least {MIN_DRAWS} draws and 1 trial, not {draws} and {trials}")
    if not 0 < rail < 1:
        raise InputError(f"the rail is a share between 0 and 1, such as 0.6, not {rail:g}")
    if np.unique(record.values[~record.lost]).size < 2:
        raise InputError(f"{record.component} has no varying observed samples to check on")
    if pattern == "alike" and not record.missing.any():
        raise InputError(f"{record.component} has no missing samples to mimic; choose the pattern random, gaps or clip")

    trials = 1 if pattern == "clip" else trials
    rails = record.clip or (-np.inf, np.inf)
    parts: dict[tuple[str, str], list[Floats]] = {}
    hidden_samples, longest = 0, 0
    for trial in range(trials):
        rng = record.rng(seed, trial, 1)
        if pattern == "clip":
            damaged = clip_lower(record, rail)
            hidden = damaged.clipped
        else:
            size = record.values.size
            hidden = hide_alike(record, rng) if pattern == "alike" else lose(size, pattern, share, rng, gaps)
            hidden &= ~record.missing
            damaged = replace(record, values=np.where(hidden, np.nan, record.values))
        if not hidden.any():
            raise InputError(f"this damage hides no observed sample of {record.component}; ask for more")
        starts, stops = spans(damaged.lost).T
        longest = max(longest, (stops - starts)[np.logical_or.reduceat(hidden, starts)].max())
        hidden_samples += hidden.sum()

        ensemble = imputer.impute(damaged, range(draws), seed, lambda done: progress(done / trials))
        simple = np.array([record.values, *(fill(damaged) for fill in FILLS.values())])
        # Clipped samples count, since leaving them out would bias the truth low; so draws are cut at the same rails.
        compared = {("samples", record.units): (simple[:, hidden].clip(*rails), ensemble[:, hidden].clip(*rails))}
        if not record.lost.any():
            known, drawn = _spectra_db(simple, record), _spectra_db(ensemble, record)
            compared |= {(name, "dB"): (known[name], drawn[name]) for name in known}
        for key, ((truth, *fills), values) in compared.items():
            places = np.flatnonzero(hidden) if key[0] == "samples" else np.arange(truth.size)
            errors = np.abs(np.array([values.mean(axis=0), *fills]) - truth)
            columns = [places, scores.ranks(values, truth, rng), scores.crps(values, truth), *errors]
            parts.setdefault(key, []).append(np.array(columns))

    damage = (
        f"{hidden_samples / trials:,.0f} samples a trial, in gaps of up to {longest * record.dt_s:.3g} s, "
        f"{trials} {'trial' if trials == 1 else 'trials'}"
    )
    return Check(pattern, damage, [_pooled(*key, np.hstack(columns)) for key, columns in parts.items()])


def _spectra_db(records: Floats, record: Record) -> dict[str, Floats]:
    """Up to 0.8 of the Nyquist frequency, where a recorder's filter sets in."""
    frequency_hz, density = psd(records, record.dt_s)
    powers = {"PSD": density[:, (frequency_hz > 0) & (frequency_hz <= 0.4 / record.dt_s)]}
    if record.quantity == "acceleration":
        powers["PSA"] = response_spectrum(records - record.values.mean(), record.dt_s, _PERIODS_S) ** 2
    return {name: 10 * np.log10(power + 1e-300) for name, power in powers.items() if power.size}


def _pooled(quantity: str, units: str, columns: Floats) -> Outcome:
    places, ranks, *errors = columns
    means = {name: float(error.mean()) for name, error in zip(("crps", "mean", *FILLS), errors, strict=True)}
    return Outcome(quantity, units, ranks[np.argsort(places, kind="stable")], means)


def calibration_figure(title: str, checks: Sequence[Check]) -> Figure:
    """How often the truth was inside each central interval, against how often it should have been."""
    with matplotlib.rc_context(plots.STYLE):
        figure = plots.Sheet(figsize=(0.6 + 3.6 * len(checks), 4.2), layout="constrained")
        for ax, one in zip(figure.subplots(1, len(checks), squeeze=False)[0], checks, strict=True):
            ax.plot([0, 100], [0, 100], color=plots.GREY, linewidth=0.7, linestyle="--")
            for outcome, colour in zip(one.outcomes, (plots.BLUE, plots.VERMILION, plots.GREEN), strict=False):
                percent = [100 * outcome.coverage(level) for level in LEVELS[:-1]]
                label = f"{outcome.quantity}: {outcome.coverage():.1%} at 95%"
                ax.plot(100 * LEVELS[:-1], percent, "o-", color=colour, markersize=2.5, linewidth=1.2, label=label)
            ax.text(97, 4, "below the line:\nbands too narrow", color=plots.GREY, horizontalalignment="right")
            ax.set(title=one.pattern, xlabel="Interval claimed (%)", ylabel="Truth inside (%)", aspect=1, ylim=(0, 100))
            ax.legend(loc="upper left")
        figure.suptitle(title, x=0.01, horizontalalignment="left", fontweight="bold", fontsize=10)
    return figure
