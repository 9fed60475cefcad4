"""What was lost, whether it touched the strong phase, and what is still well determined, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lightning_app.glue.results.estimates import Estimate
from lightning_app.glue.results.result import Result
from lightning_app.networks.checkpoints import SHIPPED
from lightning_app.numerics.bands import ENOUGH_DRAWS, Band, band
from lightning_app.numerics.record import Floats, Mask, Record, spans

# How far an interval may reach from its median, for a quantity to be well determined or at least approximate.
WELL, APPROXIMATE = 0.10, 0.30
GRADES = ("well determined", "approximate", "poorly determined")
LIMITS = (f"within {WELL:.0%}", f"within {APPROXIMATE:.0%}", f"beyond {APPROXIMATE:.0%}")
MOST_RANGES = 3
POOR_SHARE = 1 / 3  # of the measures, or of the periods, that makes the whole channel uncertain
ENERGY_DRAWS = 16
LONG_GAP_S = 2.0
LARGE_OFFSET = 0.05  # of the peak

Status = Literal["complete", "usable", "usable with intervals", "uncertain", "not judged"]
HEADLINES: dict[Status, str] = {
    "complete": "Complete: no damage was found, so nothing was filled.",
    "usable": "Usable: the damage changes little.",
    "usable with intervals": "Usable with its intervals: the damage matters for some quantities.",
    "uncertain": "Uncertain: the damage leaves much undetermined. Use the intervals, not the medians.",
    "not judged": f"Not judged: 95% intervals need at least {ENOUGH_DRAWS} draws. Raise --draws.",
}


@dataclass(frozen=True)
class Scale:
    """A spectrum's grade, as an index into GRADES, at each of its periods or frequencies."""

    label: str
    units: str
    points: list[float]
    grades: list[int]


@dataclass(frozen=True)
class Verdict:
    """One channel's verdict.

    Attributes:
        lost: A sentence on the damage.
        strong_phase: One on the damage within the strong phase.
        determined: For each index into GRADES that occurs, the measures and the part of the spectrum that have it.
        cautions: What the intervals do not account for.
        strong_phase_s: When 5% and 95% of the energy have arrived.
        strong_phase_lost: The share of the samples between those times that were filled.
        energy_filled: The share of the draws' energy that lies in filled samples.
        grades: Each measure's index into GRADES; empty if there was nothing to judge.
    """

    status: Status
    lost: str
    strong_phase: str
    determined: dict[int, str]
    cautions: list[str]
    strong_phase_s: tuple[float, float]
    strong_phase_lost: float
    energy_filled: float
    grades: dict[str, int]
    scale: Scale | None

    @property
    def headline(self) -> str:
        return HEADLINES[self.status]

    def lines(self) -> list[str]:
        damage = [] if self.status == "complete" else [self.lost, self.strong_phase]
        graded = [f"{GRADES[level].capitalize()} ({LIMITS[level]}): {what}." for level, what in self.determined.items()]
        return [self.headline, *damage, *graded, *self.cautions]


def judge(result: Result) -> Verdict:
    record = result.record
    energy = _mean_square(result)
    first, last = np.searchsorted(np.cumsum(energy), np.multiply([0.05, 0.95], energy.sum()))
    strong_s = (float(first * record.dt_s), float(last * record.dt_s))
    strong_lost = float(record.lost[first : last + 1].mean())
    filled = float(energy[record.lost].sum() / energy.sum()) if energy.any() else 0.0
    window = f"strong phase ({_time(strong_s[0])} to {_time(strong_s[1])} s)"
    strong = f"The damage takes {percent(strong_lost)} of the {window}." if strong_lost else f"The {window} is intact."
    if record.lost.any():
        strong += f" Filled samples hold {percent(filled)} of the energy."

    status: Status = "not judged" if record.lost.any() else "complete"
    grades, scale, determined = {}, None, {}
    if record.lost.any() and len(result.ensemble) >= ENOUGH_DRAWS:
        grades = {name: int(grade(measure.band)) for name, measure in result.measures.items()}
        scale = _period_scale(result.response) if result.response else _frequency_scale(result.psd)
        determined = _by_grade({result.measures[name].label: level for name, level in grades.items()}, scale)
        status = _status([found for found in (list(grades.values()), scale.grades) if found])
    cautions = _cautions(result, strong_s[1] - strong_s[0])
    return Verdict(
        status, _on_damage(record), strong, determined, cautions, strong_s, strong_lost, filled, grades, scale
    )


def reach(interval: Band) -> Floats:
    """How far the interval's farther edge lies from the median, as a share of the median."""
    low, median, high = map(np.asarray, interval)
    farther = np.maximum(high - median, median - low)
    return np.divide(farther, median, out=np.where(farther > 0, np.inf, 0.0), where=median > 0)


def grade(interval: Band) -> np.ndarray:
    return np.searchsorted([WELL, APPROXIMATE], reach(interval))


def percent(share: float) -> str:
    """A share that is never rounded to none or to all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.99 < share < 1:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def graded_damping(response: Estimate) -> int:
    """The index of the damping nearest to 5%."""
    return int(np.abs(response.axes["damping"] - 0.05).argmin())


def _mean_square(result: Result) -> Floats:
    draws = result.ensemble[:ENERGY_DRAWS]
    motion = result.acceleration(draws) if result.seismic else draws - draws.mean(axis=-1, keepdims=True)
    return np.mean(motion**2, axis=0)


def _status(families: Sequence[Sequence[int]]) -> Status:
    if any(np.mean(np.equal(grades, 2)) > POOR_SHARE for grades in families):
        return "uncertain"
    return "usable with intervals" if any(map(any, families)) else "usable"


def _on_damage(record: Record) -> str:
    sentences = []
    if record.missing.any():
        gaps = spans(record.missing)
        start, stop = gaps[np.diff(gaps).argmax()] * record.dt_s
        longest = f"{stop - start:.4g} s at {_time(start)} s"
        where = f"one gap of {longest}" if len(gaps) == 1 else f"{len(gaps):,} gaps, the longest {longest}"
        sentences.append(f"{_count(record.missing)} missing, in {where}.")
    if record.clipped.any():
        first, last = record.time_s[record.clipped][[0, -1]]
        when = f"at {_time(first)} s" if first == last else f"between {_time(first)} and {_time(last)} s"
        sentences.append(f"{_count(record.clipped)} clipped, {when}.")
    return " ".join(sentences) or f"None of the {record.values.size:,} samples is missing or clipped."


def _count(mask: Mask) -> str:
    return (
        f"{mask.sum():,} of {mask.size:,} samples ({percent(float(mask.mean()))}) {'is' if mask.sum() == 1 else 'are'}"
    )


def _time(time_s: float) -> str:
    return f"{time_s:.2f}".rstrip("0").rstrip(".")


def _period_scale(response: Estimate) -> Scale:
    row = graded_damping(response)
    label = f"{100 * response.axes['damping'][row]:g}%-damped PSA"
    return Scale(label, "s", response.axes["period_s"].tolist(), grade(response.band)[row].tolist())


def _frequency_scale(psd: Estimate) -> Scale:
    """Graded by the root mean square in each octave, an amplitude like the other graded quantities."""
    powers = np.log2(psd.axes["frequency_hz"][1:])
    # Capped, so that no octave is named for a frequency past the Nyquist frequency.
    octaves, starts = np.unique(np.minimum(powers.round(), np.floor(powers[-1])), return_index=True)
    amplitude = np.sqrt(np.add.reduceat(psd.draws[:, 1:], starts, axis=-1))
    return Scale("amplitude in the octaves", "Hz", (2**octaves).tolist(), grade(band(amplitude)).tolist())


def _by_grade(measures: dict[str, int], scale: Scale) -> dict[int, str]:
    points = np.array(scale.points)
    runs = {level: spans(np.equal(scale.grades, level)) for level in range(len(GRADES))}
    most_broken = max(runs, key=lambda level: (len(runs[level]), level == 1))
    texts = {}
    for level, found in runs.items():
        labels = [label for label, its_level in measures.items() if its_level == level]
        clauses = ["every measure" if len(labels) == len(measures) else ", ".join(labels)] if labels else []
        if level == most_broken and len(found) > MOST_RANGES:
            clauses.append(
                f"{scale.label} at the {'periods' if scale.units == 's' else 'frequencies'} that no other grade names"
            )
        elif len(found):
            ends = (dict.fromkeys(f"{point:.3g}" for point in points[[start, stop - 1]]) for start, stop in found)
            clauses.append(f"{scale.label} at {', '.join(' to '.join(pair) for pair in ends)} {scale.units}")
        if clauses:
            texts[level] = "; ".join(clauses)
    return texts


def _cautions(result: Result, strong_duration_s: float) -> list[str]:
    record, cautions = result.record, []
    longest_s = np.diff(spans(record.missing)).max(initial=0) * record.dt_s
    if longest_s >= max(LONG_GAP_S, 0.1 * strong_duration_s):
        cautions.append(
            f"The draws take a gap to resemble its surroundings. A burst that began and ended inside the "
            f"{longest_s:.3g} s gap would leave no trace, and is not in the intervals."
        )
    if record.lost.any() and result.method != "default":
        fault = "are often too narrow" if result.method in SHIPPED else "may not hold the truth as often as they claim"
        cautions.append(f"This is not the default model, and its intervals {fault}. Test them with gapspec check.")
    offset = result.zero_filled.mean()
    large = abs(offset) > LARGE_OFFSET * np.abs(result.zero_filled - offset).max()
    if large and result.seismic and record.quantity == "acceleration":
        cautions.append(
            f"The record has an offset of {offset:.3g} {record.units}. The measures and spectra leave it out, but the "
            "draws keep it, as recorded: remove it before a structural analysis."
        )
    if record.units in ("unknown", "counts"):
        option = "--inventory" if record.units == "counts" else "--units"
        cautions.append(f"The units are {record.units}, so there are no seismic measures. Give {option} to get them.")
    return cautions
