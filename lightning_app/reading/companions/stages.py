"""An instrument as a chain of stages, by the conventions of SEED and of its evaluator, evalresp.

ObsPy wraps evalresp, but loading it takes longer than reading all the files of an event. The tests compare the two.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lightning_app.records import Floats
from lightning_app.records.response import Gains

Filter = Callable[[Floats], Gains]  # of frequencies in Hz

UNIT_SUM_TOLERANCE = 0.02  # a FIR filter whose coefficients add up to further from 1 is scaled to it


@dataclass(frozen=True, eq=False)
class Stage:
    """A filter and its gain.

    Attributes:
        scaled_at_hz: Where the filter is to be scaled to 1; None if it is so already.
    """

    gain: float
    filter: Filter
    scaled_at_hz: float | None = None

    def at(self, frequency_hz: Floats) -> Gains:
        size = 1.0 if self.scaled_at_hz is None else abs(self.filter(np.array([self.scaled_at_hz]))[0])
        return self.gain / size * self.filter(frequency_hz)


@dataclass(frozen=True, eq=False)
class Chain:
    """What an inventory says that a channel's counts are worth.

    Attributes:
        sensitivity: Counts for one of `units`, at `sensitivity_hz`; None where only the stages say.
        stage_units: Those that the first stage takes.
        decimated_hz: The rate after the last stage that lowers it.
        polynomial: For a sensor that is described so, the coefficients from counts to `units`, the constant first.
    """

    units: str
    sensitivity: float | None = None
    sensitivity_hz: float = 0.0
    stages: tuple[Stage, ...] = ()
    stage_units: str = ""
    decimated_hz: float | None = None
    polynomial: tuple[float, ...] = ()

    @property
    def product(self) -> float:
        """Of the stages' own gains."""
        return math.prod(stage.gain or 1.0 for stage in self.stages)

    def at(self, frequency_hz: Floats) -> Gains:
        """Counts for one of the first stage's units. It is not finite if a stage is ill described."""
        with np.errstate(all="ignore"):
            return np.prod([stage.at(frequency_hz) for stage in self.stages], axis=0, dtype=complex)


def chain_of(response: Any) -> Chain | None:
    """From an ObsPy Response or None. None if it does not say what a count is worth."""
    if not response:
        return None
    stated, stages = response.instrument_sensitivity, response.response_stages
    if polynomial := _polynomial(response):
        return polynomial
    first_units = stages[0].input_units if stages else None
    if stated and stated.value and math.isfinite(stated.value) and stated.input_units:
        units, sensitivity, at_hz = stated.input_units, float(stated.value), float(stated.frequency or 0)
    elif first_units and any("count" in str(stage.output_units).lower() for stage in stages):
        units, sensitivity, at_hz = first_units, None, float(stages[0].stage_gain_frequency or 0)
    else:
        return None
    plain, rate_hz, decimated_hz = [], math.nan, None
    for stage in stages:
        rate_hz = float(stage.decimation_input_sample_rate or rate_hz)
        plain.append(_stage(stage, rate_hz, at_hz, sensitivity if len(stages) == 1 else None))
        if (stage.decimation_factor or 1) > 1:
            rate_hz = decimated_hz = rate_hz / stage.decimation_factor
    return Chain(units, sensitivity, at_hz, tuple(plain), first_units or units, decimated_hz)


def analogue(zeros: Gains, poles: Gains, frequency_hz: Floats) -> Gains:
    """With its roots in rad/s."""
    return _ratio(zeros, poles, 2j * np.pi * frequency_hz)


def _polynomial(response: Any) -> Chain | None:
    """That of the whole instrument or else of its sensor, whose output the other stages turn into counts."""
    sensor, *others = response.response_stages or [None]
    given, to_counts = response.instrument_polynomial, 1.0
    if not given and hasattr(sensor, "approximation_type"):
        given, to_counts = sensor, math.prod(stage.stage_gain or 1.0 for stage in others)
    if not (given and given.input_units and any(given.coefficients[1:])):
        return None
    terms = [float(term) / to_counts**power for power, term in enumerate(given.coefficients)]
    return Chain(given.input_units, polynomial=tuple(np.trim_zeros(terms, "b")))


def _stage(stage: Any, rate_hz: float, sensitivity_hz: float, sensitivity: float | None) -> Stage:
    """Of an ObsPy stage. Its filter is taken as scaled only if it is stated at the sensitivity's frequency."""
    gain, gain_hz, shape = stage.stage_gain, stage.stage_gain_frequency, _filter(stage, rate_hz)
    if gain is None:
        gain, gain_hz = sensitivity or 1.0, None
    stated_hz = {gain_hz, getattr(stage, "normalization_frequency", gain_hz)}
    if gain_hz is None or stated_hz == {sensitivity_hz} or hasattr(stage, "response_list_elements"):
        factor = float(getattr(stage, "normalization_factor", 1.0))
        return Stage(float(gain), lambda hz: factor * shape(hz))
    return Stage(float(gain), shape, float(gain_hz))


def _filter(stage: Any, rate_hz: float) -> Filter:
    if hasattr(stage, "poles"):
        roots = np.array(stage.zeros, complex), np.array(stage.poles, complex)
        if "DIGITAL" in stage.pz_transfer_function_type:
            return lambda hz: _ratio(*roots, np.exp(2j * np.pi * hz / rate_hz))
        if "HERTZ" in stage.pz_transfer_function_type:
            return lambda hz: _ratio(*roots, 1j * hz)
        return partial(analogue, *roots)
    if hasattr(stage, "response_list_elements"):
        rows = sorted((row.frequency, row.amplitude, row.phase) for row in stage.response_list_elements)
        return partial(_listed, np.array(rows, float))
    if getattr(stage, "denominator", None):
        above, below = np.array(stage.numerator, float), np.array(stage.denominator, float)
        return lambda hz: _delayed(above, hz / rate_hz) / _delayed(below, hz / rate_hz)
    taps = np.array(stage.coefficients if hasattr(stage, "symmetry") else getattr(stage, "numerator", []), float)
    return _fir(taps, getattr(stage, "symmetry", "NONE"), rate_hz, float(stage.decimation_correction or 0))


def _fir(taps: Floats, symmetry: str, rate_hz: float, correction_s: float) -> Filter:
    """A digitiser is taken to allow for all of a symmetric filter's delay, and for what it says of another's."""
    if symmetry != "NONE":
        taps = np.r_[taps, taps[::-1][symmetry == "ODD" :]]
    elif taps.size and abs(taps.sum() - 1) > UNIT_SUM_TOLERANCE:
        taps = taps / (taps.sum() or math.nan)
    if taps.size < 2:
        return partial(np.full_like, fill_value=taps.prod())
    allowed_s = (taps.size - 1) / 2 / rate_hz if np.array_equal(taps, taps[::-1]) else correction_s
    return lambda hz: _delayed(taps, hz / rate_hz) * np.exp(2j * np.pi * hz * allowed_s)


def _ratio(zeros: Gains, poles: Gains, point: np.ndarray) -> Gains:
    return np.subtract.outer(point, zeros).prod(axis=1) / np.subtract.outer(point, poles).prod(axis=1)


def _delayed(weights: Floats, cycles_per_sample: Floats) -> Gains:
    """The sum of copies that are weighted so, each a sample later than the last."""
    return np.vander(np.exp(-2j * np.pi * cycles_per_sample), weights.size, increasing=True) @ weights


def _listed(rows: Floats, frequency_hz: Floats) -> Gains:
    """From rows of frequency, amplitude and phase in degrees."""
    listed_hz, amplitude, phase_deg = rows.T
    phase = np.interp(frequency_hz, listed_hz, np.unwrap(np.radians(phase_deg)))
    log_hz, log_listed_hz = np.log(frequency_hz), np.log(listed_hz.clip(1e-300))
    return np.exp(np.interp(log_hz, log_listed_hz, np.log(amplitude.clip(1e-300))) + 1j * phase)
