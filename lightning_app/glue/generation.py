"""New motions from a result's evolutionary spectrum."""

from dataclasses import replace

from lightning_app.glue.results.result import Result, check_size
from lightning_app.numerics.motions import compatible_motions, steadied
from lightning_app.numerics.record import Floats

SOURCE_DRAWS = 64  # enough for a median response spectrum that is smoothed anyway


def generate(result: Result, count: int = 20, seed: int = 0) -> Floats:
    """(count, time) new records with the result's mean evolutionary PSD, length and time step.

    Ground motion comes as acceleration, in `result.acceleration_units`, with the ensemble's shape of response
    spectrum and at rest at its end. Any other process comes in the record's units, about the record's mean.
    """
    record = result.record
    check_size(record, count, seed)
    # Mixed with the data, so that a record's channels do not share their phases.
    seed = int(record.rng(seed).integers(2**63))
    size = (record.values.size, record.dt_s, count, seed)
    if result.acceleration_units is None:
        return compatible_motions(steadied(result.epsd.spectrum), *size) + result.ensemble.mean()
    source = result.acceleration(result.ensemble[: SOURCE_DRAWS if record.lost.any() else 1])
    epsd = replace(result, ensemble=source).epsd if record.quantity == "velocity" else result.epsd
    return compatible_motions(epsd.spectrum, *size, source)
