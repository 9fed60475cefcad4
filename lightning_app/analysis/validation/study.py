"""The parts of a study: its models, its cases, and the cell that one model gives on one case."""

import itertools
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np
from scipy.signal import resample_poly

from lightning_app.analysis.validation.trials import Trial
from lightning_app.numerics.bands import band
from lightning_app.numerics.ground_motion.response_spectra import response_spectrum
from lightning_app.numerics.scoring.simple_fills import zero_fill
from lightning_app.numerics.simulators import represent
from lightning_app.numerics.spectra import EvolutionarySpectrum, epsd
from lightning_app.numerics.spectra.stationary import chunks, psd, usual_segment_s
from lightning_app.records import InputError, Record

MOTION_PERIODS_S = np.geomspace(0.05, 5, 40)
MOTIONS = 30


@dataclass(frozen=True)
class Model:
    """A network to train, with the arguments of its `WindowModule` as `settings`, or a ready method with none."""

    family: str
    label: str
    key: str
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Case:
    """One record under one mask. Every model is given the same cases."""

    damaged: Record
    truth: Record
    pattern: str
    missing: float
    repeat: int
    key: str

    @property
    def name(self) -> str:
        return f"{self.damaged.name} {self.damaged.component}"


def strong_part(record: Record, dt_s: float | None, duration_s: float | None) -> Record:
    """Without its mean, resampled, and cut to start a fifth of `duration_s` before 5% of the energy has arrived."""
    values, dt_s = record.values - record.values.mean(), dt_s or record.dt_s
    ratio = Fraction(record.dt_s / dt_s).limit_denominator(1000)
    if not 0 < ratio <= 100 or abs(ratio * dt_s / record.dt_s - 1) > 1e-4:
        raise InputError(f"cannot resample {record.name} from a step of {record.dt_s:g} s to {dt_s:g} s")
    values = resample_poly(values, ratio.numerator, ratio.denominator)
    if duration_s is not None:
        length, energy = round(duration_s / dt_s), np.cumsum(values**2)
        if length < 2:
            raise InputError(f"duration_s = {duration_s:g} keeps too few samples at a step of {dt_s:g} s")
        onset = int(np.searchsorted(energy, 0.05 * energy[-1]))
        start = max(0, min(onset - length // 5, values.size - length))
        values = values[start : start + length]
    return replace(record, values=values, dt_s=dt_s, clip=None)


def grid_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
    if "architecture" not in entry:
        raise InputError(f"each entry of networks needs an architecture, and {entry} has none")
    if isinstance(entry["architecture"], dict):
        raise InputError("in a study, name an architecture by its class's path alone, as in mine.GRU")
    axes = [value if isinstance(value, list) else [value] for value in entry.values()]
    if not all(axes):
        raise InputError(f"an axis of the grid has no values in {entry}")
    return [dict(zip(entry, values, strict=True)) for values in itertools.product(*axes)]


def label_of(settings: dict[str, Any], grid: list[dict[str, Any]]) -> str:
    """The architecture, and whatever tells this network from the others of its kind."""
    kin = [other for other in grid if other["architecture"] == settings["architecture"]]
    varied = {name for name in settings if any(other.get(name) != settings[name] for other in kin)}
    symbols = {"window": "L", "horizon": "H"}
    shown = [f"{symbols.get(name, name)}={settings[name]}" for name in settings if name in symbols or name in varied]
    return " ".join([settings["architecture"], *shown])


def cell_of(trial: Trial, density_hz: float, evolutionary: bool, seed: int) -> dict[str, Any]:
    """The "scores" that only a study has, and the curves that its figures need."""
    truth, ensemble, dt_s = trial.truth.values, trial.ensemble, trial.truth.dt_s
    records = np.vstack([truth, zero_fill(trial.damaged), ensemble])
    frequency_hz, density = psd(records, dt_s, usual_segment_s(truth.size, dt_s))
    at = np.abs(frequency_hz - density_hz).argmin()
    low, _, high = band(density[2:])
    cell: dict[str, Any] = {
        "frequency_hz": frequency_hz,
        "psd": np.array([density[0], density[1], low, density[2:].mean(axis=0), high]),
        "at_hz": frequency_hz[at],
        "psd_at": density[:, at],
    }

    true = epsd(truth, dt_s)
    mean = np.zeros_like(true.density)
    for part in chunks(ensemble, 50_000):
        mean += epsd(part, dt_s).density.sum(axis=0) / len(ensemble)
    misplaced, energy = np.trapezoid([np.abs(mean - true.density), true.density], true.frequency_hz, axis=1).sum(axis=1)
    cell["scores"] = {
        "epsd_error": misplaced / energy,
        "energy_ratio": ensemble.var(axis=1).mean() / truth.var(),
        "peak_ratio": np.abs(ensemble).max() / np.abs(truth).max(),
    }
    if evolutionary:
        # The plain method, as in the papers, without the correction that `gapspec generate` adds.
        rngs = [np.random.default_rng([seed, index]) for index in range(MOTIONS)]
        motions = represent(EvolutionarySpectrum(true.frequency_hz, true.time_s, mean), truth.size, dt_s, rngs)
        cell["epsd"] = mean.astype(np.float32)
        cell["motion_psa"] = response_spectrum(motions, dt_s, MOTION_PERIODS_S)
    return cell
