"""What a count is worth, and the instrument's response, from the three things that may say so.

A channel's code, its response's stages and its overall sensitivity are written by hand, and often disagree.
"""

import math
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.records import SI_UNITS, Fault, Finding, Flag, Floats, InputError, Quantity, Response, option
from lightning_app.records.response import Gains
from lightning_app.records.units import UNKNOWN, Unit, parse_unit

SEED_SENSORS: dict[str, Quantity] = {"H": "velocity", "P": "velocity", "N": "acceleration"}
SEISMIC_CODES = set("HLNPGX")
SHORT_PERIOD_BANDS = set("ESDG")
DERIVATIVES = {"displacement": 0, "velocity": 1, "acceleration": 2}
# In counts for an SI unit: from coarse digitisers of 8 bits to sensitive ones of 32.
USUAL_GAINS = {"acceleration": (5.0, 3e8), "velocity": (1e3, 1e12), "displacement": (1.0, 1e14)}
AGREEING = 1.05  # the ratio of two gains, as evalresp allows it
TOLERABLE = 1.25
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, eq=False)
class Calibration:
    """Fields mean what they do in `Channel` and `Sensor`."""

    unit: Unit
    quantity: Quantity
    response: Response | None = None
    flat_above_hz: float | None = None
    flags: tuple[Flag, ...] = ()

    def flagged(self, code: Finding | Fault, **details: object) -> "Calibration":
        return replace(self, flags=(*self.flags, Flag(code, details)))


def quantity_of(code: str, unit: Unit) -> Quantity:
    """What a channel measures, from its units or else its SEED code. Wind and tide gauges are not ground motion."""
    instrument = code[1] if len(code) == 3 else ""
    if unit.dimension == "unknown":
        return SEED_SENSORS.get(instrument, "unknown")
    return unit.dimension if instrument in SEISMIC_CODES else "unknown"


def has_gain(response: Any) -> bool:
    """Whether an ObsPy Response, or None, says what a count is worth."""
    stated = response and response.instrument_sensitivity
    return bool(stated and stated.value and math.isfinite(stated.value) and stated.input_units)


def calibration(response: Any, code: str, dt_s: float, quantity: Quantity | None = None) -> Calibration:
    """From an ObsPy Response that `has_gain`. `quantity` is the user's, which overrules the channel's code."""
    stated = response.instrument_sensitivity
    unit, stages = parse_unit(stated.input_units), response.response_stages
    stage_unit = parse_unit(stages[0].input_units or stated.input_units) if stages else UNKNOWN
    by_code = quantity or quantity_of(code, UNKNOWN)
    flags = []
    if "unknown" not in (unit.dimension, stage_unit.dimension) and stage_unit.dimension != unit.dimension:
        conflict = (
            f"response's first stage takes {stages[0].input_units}, but its sensitivity is for {stated.input_units}"
        )
        if by_code not in (unit.dimension, stage_unit.dimension):
            raise InputError(f"for {code}, the {conflict}; say which is right with {option('quantity')}")
        unit = stage_unit = unit if by_code == unit.dimension else stage_unit
        details = {"stage": stages[0].input_units, "stated": stated.input_units, "quantity": by_code, "channel": code}
        flags.append(Flag(Finding.RESPONSE_UNITS_CONFLICT, details))
    measured = unit.dimension if unit.dimension == quantity else quantity_of(code, unit)
    found = Calibration(replace(unit, scale=unit.scale / stated.value), measured, flags=(*flags,))
    if found.quantity == "unknown":
        return found
    if stages:
        found = _with_stages(found, response, (stage_unit if stage_unit.dimension != "unknown" else unit).scale, dt_s)
    if found.response:
        found = _as_the_sensor_measures(found, by_code, _reference_hz(stated, dt_s))
    elif found.quantity == "velocity" and (code[:1] in SHORT_PERIOD_BANDS or code[1:2] == "P"):
        # Such seismometers have their corner near 1 Hz and geophones near 5, and a sensitivity is stated above it.
        found = replace(found, flat_above_hz=max(stated.frequency or 0.0, 10.0 if code[1:2] == "P" else 2.0))
    return _checked_against(found, code, by_code, stated.input_units, _reference_hz(stated, dt_s))


def _reference_hz(stated: Any, dt_s: float) -> float:
    """The sensitivity's frequency, unless that lies outside the band."""
    return float(stated.frequency) if 0 < (stated.frequency or 0) <= 0.4 / dt_s else 0.1 / dt_s


def _top_hz(response: Any, dt_s: float) -> float:
    """The Nyquist frequency or, for a record that was upsampled since, the top of its digital filter's pass band."""
    rates_hz = [
        stage.decimation_input_sample_rate / stage.decimation_factor
        for stage in response.response_stages
        if stage.decimation_input_sample_rate and (stage.decimation_factor or 1) > 1
    ]
    return 0.4 * rates_hz[-1] if rates_hz and rates_hz[-1] * dt_s < 0.99 else 0.5 / dt_s


def _evaluator(response: Any) -> Callable[[Floats], Gains]:
    """ObsPy's evaluation, in counts for one of the first stage's units. It would convert some units and not others."""
    first, *rest = response.response_stages
    in_si = copy(first)
    in_si.input_units = "M/S"
    chain = type(response)(instrument_sensitivity=response.instrument_sensitivity, response_stages=[in_si, *rest])

    def evaluate(frequency_hz: Floats) -> Gains:
        with _evalresp_hushed():
            return chain.get_evalresp_response_for_frequencies(
                frequency_hz, output="DEF", hide_sensitivity_mismatch_warning=True
            )

    return evaluate


@contextmanager
def _evalresp_hushed() -> Iterator[None]:
    """The C library prints its remarks at every call, and keeps its state in global variables."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"), Path(os.devnull).open("wb") as nowhere:
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


def _with_stages(found: Calibration, response: Any, stage_unit_si: float, dt_s: float) -> Calibration:
    evaluate = _evaluator(response)
    try:
        full = Response.tabulated(lambda hz: evaluate(hz) / stage_unit_si * found.unit.scale, _top_hz(response, dt_s))
    except Exception as error:  # evalresp refuses stages with errors of many kinds
        return found.flagged(Finding.STAGES_IGNORED, error=str(error))
    # A sensitivity may be that of the flat band, whatever frequency it names.
    at_reference = abs(full.at(np.array([_reference_hz(response.instrument_sensitivity, dt_s)]))[0])
    plateau = np.abs(full.gain[full.frequency_hz <= 0.25 / dt_s]).max()
    if _within(at_reference, AGREEING) or _within(plateau, AGREEING):
        return replace(found, response=full)
    ratio = float(at_reference)
    low, high = USUAL_GAINS[found.quantity]
    stated_gain = 1 / abs(found.unit.scale)
    stated_is_usual, stages_are_usual = (low <= gain <= high for gain in (stated_gain, ratio * stated_gain))
    # Where the stages' own gains bear out the sensitivity, it is a filter that was not normalised.
    product = math.prod(stage.stage_gain or 1.0 for stage in response.response_stages) / stage_unit_si
    borne_out = _within(abs(product) / stated_gain, AGREEING)
    found = replace(found, response=replace(full, gain=full.gain / ratio))
    if _within(ratio, TOLERABLE) or (stages_are_usual and not stated_is_usual):
        unit = replace(found.unit, scale=found.unit.scale / ratio)
        return replace(found, unit=unit).flagged(Finding.STAGES_FOLLOWED, ratio=ratio)
    if stated_is_usual and (borne_out or not stages_are_usual):
        return found.flagged(Finding.STAGES_RESCALED, ratio=ratio)
    return found.flagged(Fault.GAIN_CONFLICT, ratio=ratio)


def _within(ratio: float, factor: float) -> bool:
    return 1 / factor <= ratio <= factor


def _slope(response: Response, frequency_hz: float) -> float:
    """The power of frequency that the gain follows there."""
    below, above = np.abs(response.at(frequency_hz * np.array([0.5, 1.0])))
    return math.log2(above / below)


def _as_the_sensor_measures(found: Calibration, by_code: Quantity, reference_hz: float) -> Calibration:
    """Some networks state every response for displacement or velocity, whatever the sensor is flat to."""
    flat_to = "velocity" if by_code == "unknown" and found.quantity == "displacement" else by_code
    if found.response is None or flat_to in ("unknown", found.quantity):
        return found
    order, slope = DERIVATIVES[flat_to] - DERIVATIVES[found.quantity], _slope(found.response, reference_hz)
    if abs(slope - order) >= abs(slope):
        return found
    frequency_hz = found.response.frequency_hz
    return replace(
        found,
        unit=Unit(SI_UNITS[flat_to], found.unit.scale * (2 * np.pi * reference_hz) ** order, flat_to),
        quantity=flat_to,
        response=Response(frequency_hz, found.response.gain / (1j * frequency_hz / reference_hz) ** order),
    )


def _checked_against(found: Calibration, code: str, by_code: Quantity, units: str, reference_hz: float) -> Calibration:
    if by_code in ("unknown", found.quantity):
        return found
    # No seismometer is flat down to 0 Hz, so a response that falls away there bears out its own units.
    falls_away = found.response is not None and _slope(found.response, 1e-4 * reference_hz) > 1.5
    if by_code == "acceleration" and not falls_away:
        remedy = f"correct the StationXML, or give {option('quantity', found.quantity)} if it is right"
        raise InputError(f"{code} should hold {by_code}, but its response is for {units}; {remedy}")
    return found.flagged(Finding.CODE_CONFLICT, channel=code, quantity=by_code, units=units)
