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
    "read": "reading",
    "reconstruct": "glue.reconstruction",
    "Result": "glue.results.result",
    "Results": "glue.results.results",
    "Estimate": "analysis.estimates",
    "Recording": "numerics.recording",
    "Event": "numerics.recording",
    "Site": "numerics.recording",
    "rotd": "glue.results.rotation",
    "generate": "analysis.generation",
    "load": "glue.results.result",
    "check": "glue.checking",
    "load_imputer": "networks.checkpoints",
    "save_imputer": "networks.checkpoints",
    "Imputer": "networks.imputer",
    "WindowImputer": "networks.windowed",
    "ImputerData": "glue.training.data",
    "SpectralData": "glue.training.spectral_data",
    "WindowData": "glue.training.windows",
    "ImputerModule": "glue.training.module",
    "SpectralModule": "glue.training.spectral_module",
    "WindowModule": "glue.training.window_module",
    "train": "glue.training.window_module",
    "Scoring": "glue.training.callbacks.scoring",
    "Comparison": "glue.training.callbacks.comparison",
    "Prediction": "glue.training.callbacks.prediction",
    "ExportWeights": "glue.training.callbacks.export",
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
