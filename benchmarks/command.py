"""Time, memory and report size of the whole `gapspec reconstruct` command, with its defaults, at 200 Hz.

python benchmarks/command.py [--seconds 60 600] [--patterns gaps random] [--channels 1]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import signal

from lightning_app.numerics.patterns import lose

DT_S = 0.005
LOST_SHARE = 0.3


def write_record(path: Path, seconds: float, pattern: str, channels: int) -> None:
    """Band-passed noise under an earthquake's envelope, on a floor of instrument noise."""
    rng = np.random.default_rng(0)
    time_s = np.arange(round(seconds / DT_S)) * DT_S
    rise = time_s / (0.2 * seconds)
    passband = signal.butter(2, [0.3, 12], "bandpass", fs=1 / DT_S, output="sos")
    values = signal.sosfilt(passband, rng.standard_normal((channels, time_s.size))) * rise**2 * np.exp(2 - 2 * rise)
    values += 1e-4 * rng.standard_normal(values.shape)
    values[:, lose(time_s.size, pattern, LOST_SHARE, rng)] = np.nan
    header = ",".join(["time", *"ENZ"[:channels]])
    np.savetxt(path, np.column_stack([time_s, *values]), "%.7g", ",", header=header, comments="")


def measure(seconds: float, pattern: str, channels: int) -> tuple[float, float, float, float]:
    """Wall seconds, CPU seconds, peak memory in GB and the report's size in MB."""
    with tempfile.TemporaryDirectory() as scratch:
        write_record(Path(scratch, "record.csv"), seconds, pattern, channels)
        command = [sys.executable, "-m", "lightning_app", "reconstruct", "record.csv", "--units", "m/s2", "--out", "."]
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        if status:
            sys.exit("gapspec reconstruct failed")
        memory_gb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        report_mb = Path(scratch, "record", "report.html").stat().st_size / 1e6
    return wall_s, usage.ru_utime + usage.ru_stime, memory_gb, report_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", nargs="+", type=float, default=[60, 600])
    parser.add_argument("--patterns", nargs="+", choices=["gaps", "random"], default=["gaps"])
    parser.add_argument("--channels", type=int, choices=[1, 2, 3], default=1)
    options = parser.parse_args()
    measure(5, "gaps", min(options.channels, 2))  # the first run after an install compiles the numba loops
    print("| Record | Channels | 30% lost in | Wall (s) | Over the first | CPU (s) | Memory (GB) | Report (MB) |")
    print("|---|---|---|---|---|---|---|---|")
    for pattern in options.patterns:
        first_s = None
        for seconds in options.seconds:
            wall_s, cpu_s, memory_gb, report_mb = measure(seconds, pattern, options.channels)
            first_s = first_s or wall_s
            figures = f"{wall_s:.1f} | {wall_s / first_s:.1f} | {cpu_s:.1f} | {memory_gb:.2f} | {report_mb:.1f}"
            print(f"| {seconds:g} s | {options.channels} | {pattern} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
