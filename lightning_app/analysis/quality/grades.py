"""How well an interval pins its quantity down."""

from dataclasses import dataclass

import numpy as np

from lightning_app.analysis.measures.estimates import Estimate
from lightning_app.numerics.bands import Band, band
from lightning_app.records import Floats, spans

# How far an interval may reach from its median, for a quantity to be well determined or at least approximate.
WELL, APPROXIMATE = 0.10, 0.30
WELL_BESIDE_A_PEAK = 0.04  # a lost peak can be far larger than its interval allows, and so can all that it moves
GRADES = ("well determined", "approximate", "poorly determined", "not usable")
LIMITS = (f"within {WELL:.0%}", f"within {APPROXIMATE:.0%}", f"beyond {APPROXIMATE:.0%}", "outside the usable band")
POORLY, NOT_USABLE = 2, 3
FOLLOWING_PERIODS_S = (0.1, 0.3)  # the least and the most, up to which an oscillator follows a lost peak
MOST_RANGES = 3


@dataclass(frozen=True)
class Unseen:
    """What the gaps may hide, beyond what the intervals allow for.

    Attributes:
        peak_s: The length of the longest lost stretch that could hold a larger peak; 0 if there is none.
        onset: Whether one hides the start of strong motion, which may then have been of any size.
        refiltered: Whether a provider's record needed a stronger filter for its fills, which may have taken long
            periods out of its velocity and displacement.
    """

    peak_s: float = 0.0
    onset: bool = False
    refiltered: bool = False

    def __or__(self, other: "Unseen") -> "Unseen":
        return Unseen(max(self.peak_s, other.peak_s), self.onset or other.onset, self.refiltered or other.refiltered)

    def grades(self, name: str, estimate: Estimate) -> np.ndarray:
        """An index into GRADES for each value of the estimate."""
        hidden = self.onset or (self.peak_s > 0 and name.endswith("pga"))
        barred = np.asarray(hidden or (self.refiltered and name.endswith(("pgv", "pgd"))))
        if self.onset and name.startswith("d5_"):  # they count from a time that nobody saw
            barred = np.asarray(POORLY)
        if self.peak_s and "period_s" in estimate.axes:  # an oscillator that swings within the gap follows its peak
            barred = barred | (estimate.axes["period_s"] <= np.clip(2 * self.peak_s, *FOLLOWING_PERIODS_S))
        interval = estimate.band
        if name == "mean_direction":  # which has no size of its own; an error of a tenth of a radian is one of 10%
            interval = Band(*(1 + np.radians(edge - interval.median) for edge in interval))
        levels = grade(interval, WELL_BESIDE_A_PEAK if self.peak_s else WELL)
        return np.where(estimate.usable, np.maximum(levels, barred), NOT_USABLE)


@dataclass(frozen=True)
class Scale:
    """A spectrum's grade, as an index into GRADES, at each of its periods or frequencies."""

    label: str
    units: str
    points: list[float]
    grades: list[int]


def reach(interval: Band) -> Floats:
    """How far the interval's farther edge lies from the median, as a share of the median."""
    low, median, high = map(np.asarray, interval)
    farther = np.maximum(high - median, median - low)
    return np.divide(farther, np.abs(median), out=np.where(farther > 0, np.inf, 0.0), where=median != 0)


def grade(interval: Band, well: float = WELL) -> np.ndarray:
    return np.searchsorted([well, APPROXIMATE], reach(interval))


def graded_damping(response: Estimate) -> int:
    """The index of the damping nearest to 5%."""
    return int(np.abs(response.axes["damping"] - 0.05).argmin())


def period_scale(response: Estimate, unseen: Unseen) -> Scale:
    row = graded_damping(response)
    label = f"{100 * response.axes['damping'][row]:g}%-damped {response.label}"
    return Scale(label, "s", response.axes["period_s"].tolist(), unseen.grades("psa", response)[row].tolist())


def frequency_scale(psd: Estimate, unseen: Unseen) -> Scale:
    """Graded by the root mean square in each octave, an amplitude like the other graded quantities."""
    powers = np.log2(psd.axes["frequency_hz"][1:])
    # Capped, so that no octave is named for a frequency past the Nyquist frequency.
    octaves, starts = np.unique(np.minimum(powers.round(), np.floor(powers[-1])), return_index=True)
    amplitude = np.sqrt(np.add.reduceat(psd.draws[:, 1:], starts, axis=-1))
    grades = np.maximum(grade(band(amplitude), WELL_BESIDE_A_PEAK if unseen.peak_s else WELL), unseen.onset)
    return Scale("amplitude in the octaves", "Hz", (2**octaves).tolist(), grades.tolist())


def in_words(measures: dict[str, int], scale: Scale) -> dict[int, str]:
    """For each grade that occurs, the labels of the measures and the part of the spectrum that have it."""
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
