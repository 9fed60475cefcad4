"""gapspec: plausible complete records, and their spectra, from an incomplete one."""

from importlib import import_module
from typing import Any

import lazy_loader

# Names load on first use: importing torch takes seconds, and spectra and readers don't need it.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "simulators":
        return import_module(f"{__name__}.numerics.simulators")
    if name == "__version__":
        return import_module("importlib.metadata").version("gapspec")
    return _load(name)
