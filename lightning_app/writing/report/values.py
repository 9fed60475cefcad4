"""The numbers in a report's tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lightning_app.analysis.quality.grades import graded_damping
from lightning_app.records import Floats
from lightning_app.writing.report.subjects import Subject, abscissa, coordinate

TABLE_PERIODS_S = (0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 3.0)
SUMMARY_PERIODS_S = (0.3, 1.0)
SUMMARY_MEASURES = ("pga", "pgv", "psa", "arias", "d5_95")
MOST_TABLE_PERIODS = 12
MOST_COLUMNS = 6
BAR_REACH = 0.6  # the share of the median at which a table's interval bar ends


@dataclass(frozen=True)
class Value:
    """One number of an estimate, with its index into GRADES."""

    label: str
    units: str
    low: float
    median: float
    high: float
    zero_fill: float
    grade: int

    @property
    def bar(self) -> list[float]:
        """Where the interval's ends and zero fill lie, from 0 to 100 with the median in the middle."""
        ratios = np.array([self.low, self.high, self.zero_fill]) / self.median if self.median else np.ones(3)
        return (50 + 50 * np.clip(np.nan_to_num(ratios - 1) / BAR_REACH, -1, 1)).round(1).tolist()


def table(subject: Subject) -> list[Value]:
    """Every single value, and then response spectra at the periods that the user chose or at the usual ones."""
    singles = [name for name, estimate in subject.estimates.items() if not abscissa(estimate)]
    rows = [value for name in singles for value in _singles(subject, name)]
    for name, estimate in subject.estimates.items():
        if list(estimate.axes) == ["damping", "period_s"]:
            periods_s = estimate.axes["period_s"]
            wanted_s = periods_s if periods_s.size <= MOST_TABLE_PERIODS else TABLE_PERIODS_S
            rows += _at_periods(subject, name, wanted_s)
    return rows


def summary(channels: Sequence[Subject], rotd: Subject | None) -> tuple[list[tuple[str, str]], list[list]]:
    """The columns' labels and units, and the values of each channel and then of RotD50; None where there is none."""
    rows = [_leading(subject) for subject in channels]
    if rotd:
        names = {"rotd50_pga": "pga", "rotd50_pgv": "pgv", "rotd50": "psa"}
        like = next(subject.estimates for subject in channels if "pga" in subject.estimates)
        renamed = {name: replace(rotd.estimates[own], label=like[name].label) for own, name in names.items()}
        rows.append(_leading(replace(rotd, estimates=renamed)))
    keyed = [{(value.label, value.units): value for value in row} for row in rows]
    columns = list(dict.fromkeys(key for row in keyed for key in row))[:MOST_COLUMNS]
    return columns, [[row.get(column) for column in columns] for row in keyed]


def nearest(periods_s: Floats, wanted_s: Sequence[float] | Floats) -> list[int]:
    """The indices of the periods that lie nearest to the wanted ones, each once."""
    return np.unique(np.abs(periods_s[:, None] - wanted_s).argmin(axis=0)).tolist() if periods_s.size else []


def _leading(subject: Subject) -> list[Value]:
    estimates = subject.estimates
    usual = [name for name in SUMMARY_MEASURES if name in estimates]
    values: list[Value] = []
    for name in dict.fromkeys([*usual, *(name for name in estimates if not estimates[name].axes)]):
        values += _at_periods(subject, name, SUMMARY_PERIODS_S) if name == "psa" else _singles(subject, name)
    return values


def _singles(subject: Subject, name: str) -> Iterator[Value]:
    estimate = subject.estimates[name]
    for index in np.ndindex(np.shape(estimate.zero_fill)):
        places = (coordinate(axis, points[at]) for (axis, points), at in zip(estimate.axes.items(), index, strict=True))
        yield _value(subject, name, ", ".join([estimate.label, *places]), index)


def _at_periods(subject: Subject, name: str, wanted_s: Sequence[float] | Floats) -> Iterator[Value]:
    spectrum = subject.estimates[name]
    periods_s, row = spectrum.axes["period_s"], graded_damping(spectrum)
    for column in nearest(periods_s, wanted_s):
        label = f"{spectrum.label} {periods_s[column]:g} s, {100 * spectrum.axes['damping'][row]:g}%"
        yield _value(subject, name, label, (row, column))


def _value(subject: Subject, name: str, label: str, index: tuple[int, ...]) -> Value:
    estimate = subject.estimates[name]
    low, median, high, zero_fill = (float(np.asarray(one)[index]) for one in (*estimate.band, estimate.zero_fill))
    grade = int(subject.unseen.grades(name, estimate)[index])
    return Value(label, estimate.units, low, median, high, zero_fill, grade)
