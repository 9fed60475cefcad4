"""gapspec: plausible complete records, and their spectra, from an incomplete one."""

from importlib import import_module
from typing import Any

# Names load on first use: importing torch takes seconds, and spectra and readers don't need it.
_HOMES = {
    "InputError": "records",
    "Record": "records",
    "psd": "numerics.spectra",
    "epsd": "numerics.spectra.wavelets",
    "response_spectrum": "numerics.ground_motion.response_spectra",
    "intensity_measures": "numerics.ground_motion.intensity",
    "read": "reading",
    "reconstruct": "glue.reconstruction",
    "Result": "glue.results.result",
    "Results": "glue.results.results",
    "Estimate": "analysis.measures.estimates",
    "Recording": "records",
    "Event": "records",
    "Site": "records",
    "rotd": "glue.results.rotation",
    "generate": "analysis.generation",
    "load": "glue.results.result",
    "check": "glue.checking",
    "load_imputer": "networks.checkpoints",
    "save_imputer": "networks.checkpoints",
    "Imputer": "networks.imputer",
    "WindowImputer": "networks.papers.windowed",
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
