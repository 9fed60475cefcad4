"""What tells one simulator from another, for the names of cached simulations and of a study's networks.

A module of simulators declares `SIMULATOR_VERSION`: any number, to be changed whenever the same parameters come to
give other records. The code can then be edited without orphaning what was trained on it. Where a module declares
none, the CRC-32 of its file stands in; the supplied ones began with that number.
"""

import inspect
import zlib
from pathlib import Path

import numpy as np

from lightning_app.numerics.simulators.protocol import Simulator


def described(value: object) -> object:
    """With what `repr` leaves out: the middle of a long array, and the parameters and version of any simulator."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: described(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [described(part) for part in value]
    if isinstance(value, Simulator) and not isinstance(value, type):
        return type(value).__qualname__, _version(value), described(getattr(value, "__dict__", None))
    return value


def _version(simulator: Simulator) -> object:
    module = inspect.getmodule(simulator)
    source = Path(getattr(module, "__file__", None) or "")
    return getattr(module, "SIMULATOR_VERSION", zlib.crc32(source.read_bytes()) if source.is_file() else None)
