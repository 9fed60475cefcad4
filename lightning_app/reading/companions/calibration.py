"""What a count is worth, and the instrument's response, from the three things that may say so.

A channel's code, its response's stages and its overall sensitivity are written by hand, and often disagree.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from lightning_app.reading.companions.stages import Chain
from lightning_app.records import SI_UNITS, Fault, Finding, Flag, InputError, Quantity, Response, option
from lightning_app.records.units import UNKNOWN, Unit, parse_unit

SEED_SENSORS: dict[str, Quantity] = {"H": "velocity", "P": "velocity", "N": "acceleration"}
SEISMIC_CODES = set("HLNPGX")
SHORT_PERIOD_BANDS = set("ESDG")
DERIVATIVES = {"displacement": 0, "velocity": 1, "acceleration": 2}
# In counts for an SI unit: from coarse digitisers of 8 bits to sensitive ones of 32.
USUAL_GAINS = {"acceleration": (5.0, 3e8), "velocity": (1e3, 1e12), "displacement": (1.0, 1e14)}
AGREEING = 1.05  # the ratio of two gains, as evalresp allows it
TOLERABLE = 1.25


@dataclass(frozen=True, eq=False)
class Calibration:
    """Fields mean what they do in `Channel` and `Sensor`."""

    unit: Unit
    quantity: Quantity
    response: Response | None = None
    flat_above_hz: float | None = None
    flags: tuple[Flag, ...] = ()
    zero_counts: float = 0.0

    def flagged(self, code: Finding | Fault, **details: object) -> "Calibration":
        return replace(self, flags=(*self.flags, Flag(code, details)))


def quantity_of(code: str, unit: Unit) -> Quantity:
    """What a channel measures, from its units or else its SEED code. Wind and tide gauges are not ground motion."""
    instrument = code[1] if len(code) == 3 else ""
    if unit.dimension == "unknown":
        return SEED_SENSORS.get(instrument, "unknown")
    return unit.dimension if instrument in SEISMIC_CODES else "unknown"


def calibration(chain: Chain, code: str, dt_s: float, quantity: Quantity | None = None) -> Calibration:
    """`quantity` is the user's, which overrules the channel's code."""
    if chain.polynomial:
        return _by_polynomial(chain, code, quantity)
    unit, stage_unit = parse_unit(chain.units), parse_unit(chain.stage_units)
    by_code = quantity or quantity_of(code, UNKNOWN)
    flags = []
    if "unknown" not in (unit.dimension, stage_unit.dimension) and stage_unit.dimension != unit.dimension:
        conflict = f"response's first stage takes {chain.stage_units}, but its sensitivity is for {chain.units}"
        if by_code not in (unit.dimension, stage_unit.dimension):
            raise InputError(f"for {code}, the {conflict}; say which is right with {option('quantity')}")
        unit = stage_unit = unit if by_code == unit.dimension else stage_unit
        details = {"stage": chain.stage_units, "stated": chain.units, "quantity": by_code, "channel": code}
        flags.append(Flag(Finding.RESPONSE_UNITS_CONFLICT, details))
    # The sensitivity's frequency, unless that lies outside the band.
    reference_hz = chain.sensitivity_hz if 0 < chain.sensitivity_hz <= 0.4 / dt_s else 0.1 / dt_s
    sensitivity = chain.sensitivity or float(abs(chain.at(np.array([reference_hz]))[0]))
    if not 0 < abs(sensitivity) < math.inf:
        raise InputError(f"the response of {code} states no sensitivity, and its stages give none")
    measured = _measured(code, unit, quantity)
    found = Calibration(replace(unit, scale=unit.scale / sensitivity), measured, flags=(*flags,))
    if found.quantity == "unknown":
        return found
    if chain.stages:
        stage_unit_si = (stage_unit if stage_unit.dimension != "unknown" else unit).scale
        found = _with_stages(found, chain, stage_unit_si, dt_s, reference_hz)
    if found.response:
        found = _with_one_polarity(_as_the_sensor_measures(found, by_code, reference_hz), chain)
    elif found.quantity == "velocity" and (code[:1] in SHORT_PERIOD_BANDS or code[1:2] == "P"):
        # Such seismometers have their corner near 1 Hz and geophones near 5, and a sensitivity is stated above it.
        found = replace(found, flat_above_hz=max(chain.sensitivity_hz, 10.0 if code[1:2] == "P" else 2.0))
    return _checked_against(found, code, by_code, chain.units, reference_hz)


def _measured(code: str, unit: Unit, quantity: Quantity | None) -> Quantity:
    return unit.dimension if unit.dimension == quantity else quantity_of(code, unit)


def _by_polynomial(chain: Chain, code: str, quantity: Quantity | None) -> Calibration:
    """Damage is found in the counts, and only a straight line keeps its levels and its gaps' spectra in the units."""
    if len(chain.polynomial) > 2:
        raise InputError(
            f"the response of {code} is a polynomial of degree {len(chain.polynomial) - 1}, and only a straight line "
            f"is applied; convert the counts first, and give {option('units')}"
        )
    (constant, slope), unit = chain.polynomial, parse_unit(chain.units)
    measured = _measured(code, unit, quantity) if unit.dimension != "unknown" else "unknown"
    return Calibration(replace(unit, scale=unit.scale * slope), measured, zero_counts=-constant / slope)


def _with_stages(
    found: Calibration, chain: Chain, stage_unit_si: float, dt_s: float, reference_hz: float
) -> Calibration:
    # A record that was upsampled since holds nothing above its digital filter's pass band.
    top_hz = 0.4 * chain.decimated_hz if chain.decimated_hz and chain.decimated_hz * dt_s < 0.99 else 0.5 / dt_s
    try:
        full = Response.tabulated(lambda hz: chain.at(hz) / stage_unit_si * found.unit.scale, top_hz)
    except ValueError as error:
        return found.flagged(Finding.STAGES_IGNORED, error=str(error))
    # A sensitivity may be that of the flat band, whatever frequency it names.
    at_reference = abs(full.at(np.array([reference_hz]))[0])
    plateau = np.abs(full.gain[full.frequency_hz <= 0.25 / dt_s]).max()
    if _within(at_reference, AGREEING) or _within(plateau, AGREEING):
        return replace(found, response=full)
    ratio = float(at_reference)
    low, high = USUAL_GAINS[found.quantity]
    stated_gain = 1 / abs(found.unit.scale)
    stated_is_usual, stages_are_usual = (low <= gain <= high for gain in (stated_gain, ratio * stated_gain))
    # Where the stages' own gains bear out the sensitivity, it is a filter that was not normalised.
    borne_out = _within(abs(chain.product) / stage_unit_si / stated_gain, AGREEING)
    found = replace(found, response=replace(full, gain=full.gain / ratio))
    if _within(ratio, TOLERABLE) or (stages_are_usual and not stated_is_usual):
        unit = replace(found.unit, scale=found.unit.scale / ratio)
        return replace(found, unit=unit).flagged(Finding.STAGES_FOLLOWED, ratio=ratio)
    if stated_is_usual and (borne_out or not stages_are_usual):
        return found.flagged(Finding.STAGES_RESCALED, ratio=ratio)
    return found.flagged(Fault.GAIN_CONFLICT, ratio=ratio)


def _with_one_polarity(found: Calibration, chain: Chain) -> Calibration:
    """Removing the response must not turn the samples over. A minus sign is written on purpose, so it is believed."""
    assert found.response
    in_flat_band = found.response.at(np.geomspace(*found.response.flat_band_hz, 21))
    if np.median(np.cos(np.angle(in_flat_band))) > -0.5:
        return found
    is_reversed = (chain.sensitivity or -1) < 0 or chain.product < 0
    unit = replace(found.unit, scale=-abs(found.unit.scale) if is_reversed else found.unit.scale)
    found = replace(found, unit=unit, response=replace(found.response, gain=-found.response.gain))
    polarity = "reversed" if is_reversed else "normal"
    return found.flagged(Finding.OPPOSITE_SIGNS, polarity=polarity) if chain.sensitivity else found


def _within(ratio: float, factor: float) -> bool:
    return 1 / factor <= ratio <= factor


def _slope(response: Response, frequency_hz: float) -> float:
    """The power of frequency that the gain follows there."""
    below, above = np.abs(response.at(frequency_hz * np.array([0.5, 1.0])))
    return math.log2(above / below)


def _as_the_sensor_measures(found: Calibration, by_code: Quantity, reference_hz: float) -> Calibration:
    """Some networks state every response for displacement or velocity, whatever the sensor is flat to."""
    assert found.response
    flat_to, slope = by_code, _slope(found.response, reference_hz)
    if by_code == "unknown" and found.quantity == "displacement":
        flat_to = "acceleration" if slope > 1.5 else "velocity"
    if flat_to in ("unknown", found.quantity):
        return found
    order = DERIVATIVES[flat_to] - DERIVATIVES[found.quantity]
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
