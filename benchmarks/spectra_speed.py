"""CPU time of each stage that follows imputation, for 500 draws at 200 Hz with 30% lost.

python benchmarks/spectra_speed.py
"""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import signal

from lightning_app import Record, Result


def made_up(duration_s: float, draws: int) -> Result:
    """Filtered noise under an envelope. The stages cost the same whichever model filled the gaps."""
    rng, samples = np.random.default_rng(0), round(duration_s * 200)
    sos = signal.butter(2, [0.3, 15], "bandpass", fs=200, output="sos")
    envelope, lost = signal.windows.gaussian(samples, samples / 8), rng.random(samples) < 0.3
    ensemble = np.empty((draws, samples))
    for draw in ensemble:
        draw[:] = signal.sosfilt(sos, rng.normal(size=samples)) * envelope
        draw[~lost] = ensemble[0, ~lost]
    return Result(Record(np.where(lost, np.nan, ensemble[0]), 0.005, units="m/s2", quantity="acceleration"), ensemble)


def stages(result: Result) -> dict[str, float]:
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in ["waveform", "psd", "epsd", "fourier", "response", "measures", "save", "save_figures"]:
            start = time.process_time()
            if callable(stage := getattr(result, name)):
                stage(Path(folder))
            seconds[name] = time.process_time() - start
    return seconds | {"all": sum(seconds.values())}


if __name__ == "__main__":
    stages(made_up(5, 4))  # imports and compilation
    short, long = stages(made_up(60, 500)), stages(made_up(600, 500))
    print("| Stage | 60 s | 10 minutes | Ratio |\n|---|---|---|---|")
    for name in short:
        print(f"| {name} | {short[name]:.2f} s | {long[name]:.1f} s | {long[name] / short[name]:.1f} |")
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
