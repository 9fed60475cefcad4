"""Sizes that no motion has, which show that a gain or a unit is wrong."""

import numpy as np

from lightning_app.records import G_M_S2, SI_UNITS, Fault, Flag, Record

# The strongest ground motions on record are about 4 g and 5 m/s. Machines and specimens shake harder.
MOST_AT_A_STATION = {"acceleration": 20 * G_M_S2, "velocity": 20.0}
MOST_ELSEWHERE = {"acceleration": 100 * G_M_S2, "velocity": 1000.0}
SEISMIC_RATE_HZ = 200.0  # shocks are sampled faster than this, and the limits grow with the rate
# What one count can be worth.
STEPS = {"acceleration": (1e-12, 0.5), "velocity": (1e-14, 0.01)}


def size_fault(record: Record) -> tuple[Flag, ...]:
    quantity, known = record.quantity, record.values[~record.missing]
    if quantity not in STEPS or record.units != SI_UNITS[quantity] or not known.size:
        return ()
    peak = float(np.abs(known - known.mean()).max())
    most = (MOST_AT_A_STATION if record.site.station else MOST_ELSEWHERE)[quantity]
    if peak > most * max(1.0, 1 / record.dt_s / SEISMIC_RATE_HZ):
        size, units = (peak / G_M_S2, "g") if quantity == "acceleration" else (peak, "m/s")
        return (Flag(Fault.IMPOSSIBLE_PEAK, {"peak": size, "units": units}),)
    finest, coarsest = STEPS[quantity]
    if (step := record.sensor.count_size) and not finest < step < coarsest:
        return (Flag(Fault.IMPOSSIBLE_GAIN, {"step": step, "units": record.units}),)
    return ()
