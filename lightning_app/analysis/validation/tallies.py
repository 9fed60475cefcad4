"""How often a channel's bands held the truth over several trials, and the verdict on that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lightning_app.analysis.validation.trials import Compared, Trial
from lightning_app.numerics.scoring import scores
from lightning_app.numerics.scoring.simple_fills import FILLS
from lightning_app.records import Floats, spans

ACCEPTED = (0.92, 0.98)
_BLOCKS = 20


@dataclass(frozen=True, eq=False)
class Tally:
    """How one quantity fared.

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


@dataclass(frozen=True, eq=False)
class Marks:
    """What is kept of a trial once its draws are let go.

    Attributes:
        columns: For each quantity and its units, by value: "place", "rank", and the `errors` of a `Tally`.
        longest_s: The longest lost stretch that holds a hidden sample.
    """

    columns: dict[tuple[str, str], dict[str, Floats]]
    hidden: int
    longest_s: float

    @classmethod
    def of(cls, trial: Trial, rng: np.random.Generator, partners: Sequence[Trial] = ()) -> Self:
        """`partners` are the trials of other channels over the same time. The first that suits is mixed in."""
        partner = next((each for each in partners if _can_be_mixed(trial, each)), None)
        trials = [trial, partner] if partner else [trial]
        simple = {
            name: _quantities(*(Trial.of_fill(each.truth, each.damaged, fill) for each in trials))
            for name, fill in FILLS.items()
        }
        columns = {}
        for key, compared in _quantities(*trials).items():
            places = np.flatnonzero(trial.hidden) if key[0] == "samples" else np.arange(compared.truth.size)
            columns[key] = {
                "place": places.astype(float),
                "rank": scores.ranks(*compared, rng),
                "crps": scores.crps(*compared),
                "mean": scores.error(*compared),
                **{name: scores.error(*theirs[key]) for name, theirs in simple.items()},
            }
        starts, stops = spans(trial.damaged.lost).T
        longest = (stops - starts)[np.logical_or.reduceat(trial.hidden, starts)].max()
        return cls(columns, int(trial.hidden.sum()), longest * trial.truth.dt_s)


@dataclass(frozen=True, eq=False)
class Check:
    """One kind of damage, in words, and the tallies: the samples' first, then the spectra's if the truth is whole."""

    pattern: str
    damage: str
    outcomes: list[Tally]

    @classmethod
    def of(cls, pattern: str, trials: Sequence[Marks]) -> Self:
        tallies = []
        for key, first in trials[0].columns.items():
            pooled = {name: np.concatenate([trial.columns[key][name] for trial in trials]) for name in first}
            ranks = pooled.pop("rank")[np.argsort(pooled.pop("place"), kind="stable")]
            tallies.append(Tally(*key, ranks, {name: float(errors.mean()) for name, errors in pooled.items()}))
        damage = (
            f"{np.mean([trial.hidden for trial in trials]):,.0f} samples a trial, in gaps of up to "
            f"{max(trial.longest_s for trial in trials):.3g} s, {len(trials)} {'trials' if trials[1:] else 'trial'}"
        )
        return cls(pattern, damage, tallies)


def _can_be_mixed(trial: Trial, partner: Trial) -> bool:
    """Both must be complete, and not copies, whose sum or difference would be nothing and have no level in dB."""
    if trial.truth.lost.any() or partner.truth.lost.any():
        return False
    return bool(abs(np.corrcoef(trial.truth.values, partner.truth.values)[0, 1]) < 1 - 1e-9)


def _quantities(trial: Trial, partner: Trial | None = None) -> dict[tuple[str, str], Compared]:
    found = {("samples", trial.truth.units): trial.samples}
    if not trial.truth.lost.any():
        found["PSD", "dB"] = trial.psd_db
        if trial.truth.quantity == "acceleration":
            found["PSA", "dB"] = trial.psa_db
        if partner:
            found["mixed PSD", "dB"] = trial.mixed_psd_db(partner)
    return found
