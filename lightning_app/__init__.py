"""gapspec: plausible complete records, and their spectra, from an incomplete one."""

from importlib import import_module
from typing import Any

# Names load on first use: importing torch takes seconds, and spectra and readers don't need it.
_HOMES = {
    "InputError": "numerics.errors",
    "Record": "numerics.record",
    "psd": "numerics.spectra",
    "epsd": "numerics.wavelets",
    "response_spectrum": "numerics.response",
    "intensity_measures": "numerics.measures",
    "read": "glue.reading",
    "reconstruct": "glue.reconstruction",
    "Result": "glue.results.result",
    "rotd": "glue.results.rotation",
    "generate": "glue.generation",
    "load": "glue.results.netcdf",
}
__all__ = [*_HOMES, "simulators"]


def __getattr__(name: str) -> Any:
    if name == "simulators":
        return import_module(f"{__name__}.numerics.simulators")
    if name == "__version__":
        return import_module("importlib.metadata").version("gapspec")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
