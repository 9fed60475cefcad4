"""CPU time, memory and size of the whole `gapspec reconstruct` command, with its defaults, on made-up records.

python benchmarks/command.py file --against CHECKOUT    60 s at 200 Hz with 30% lost, beside another version
python benchmarks/command.py day                        a day at 100 Hz with 100 gaps of 2 s, beside a tenth of it
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from obspy import Stream, Trace
from scipy import signal

from lightning_app.numerics.patterns import lose

GAPSPEC = [sys.executable, "-m", "lightning_app", "reconstruct"]
HERE = Path(__file__).resolve().parents[1]
REPEATS = 3


class Cost(NamedTuple):
    cpu_s: float
    memory_gb: float


def timed(command: list[str], folder: Path, checkout: Path = HERE) -> Cost:
    """Of the command and the processes that it starts."""
    environment = {**os.environ, "PYTHONPATH": str(checkout.resolve())}
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def noise(samples: int, dt_s: float, rng: np.random.Generator) -> np.ndarray:
    passband = signal.butter(2, [0.3, 12], "bandpass", fs=1 / dt_s, output="sos")
    return signal.sosfilt(passband, rng.standard_normal(samples))


def write_quake(path: Path, seconds: float, channels: str = "E") -> None:
    """Band-passed noise under an earthquake's envelope, on a floor of instrument noise."""
    rng, time_s = np.random.default_rng(0), np.arange(0, seconds, 0.005)
    rise = time_s / (0.2 * seconds)
    values = np.array([noise(time_s.size, 0.005, rng) * rise**2 * np.exp(2 - 2 * rise) for _ in channels])
    values += 1e-4 * rng.standard_normal(values.shape)
    values[:, lose(time_s.size, "gaps", 0.3, rng)] = np.nan
    np.savetxt(path, np.column_stack([time_s, *values]), "%.7g", ",", header=",".join(["time", *channels]), comments="")


def write_day(path: Path, share: float) -> None:
    rng = np.random.default_rng(0)
    values = np.ma.array(noise(round(share * 8_640_000), 0.01, rng), dtype=np.float32)
    for start in np.linspace(0, values.size, round(100 * share) + 2)[1:-1].astype(int):
        values[start : start + 200] = np.ma.masked
    Stream([Trace(values, {"delta": 0.01, "station": "DAY", "channel": "HNE"})]).split().write(str(path), "MSEED")


def warm_up(checkout: Path = HERE) -> None:
    """The first run after an install compiles the numba loops."""
    with tempfile.TemporaryDirectory() as scratch:
        write_quake(Path(scratch, "record.csv"), 5, "EN")
        timed([*GAPSPEC, "record.csv", "--units", "m/s2", "--no-figures", "--out", "out"], Path(scratch), checkout)


def one_file(scratch: Path, against: Path) -> None:
    write_quake(scratch / "record.csv", 60)
    warm_up(against)
    times_s = [
        timed([*GAPSPEC, "record.csv", "--units", "m/s2", "--out", f"out{number}"], scratch, checkout).cpu_s
        for number, checkout in enumerate([HERE, against] * REPEATS)
    ]
    ours_s, theirs_s = np.median(times_s[::2]), np.median(times_s[1::2])
    print(f"{ours_s:.1f} CPU s, {ours_s / theirs_s:.2f} of the other version's {theirs_s:.1f}")


def day(scratch: Path) -> None:
    costs = []
    for name, share in {"tenth": 0.1, "day": 1.0}.items():
        write_day(scratch / f"{name}.mseed", share)
        costs.append(timed([*GAPSPEC, f"{name}.mseed", "--units", "m/s2", "--out", name], scratch))
        print(f"{name}: {costs[-1].cpu_s:.0f} CPU s, {costs[-1].memory_gb:.2f} GB, {megabytes(scratch / name):.0f} MB")
    print(f"The day takes {costs[1].cpu_s / costs[0].cpu_s:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=["file", "day"])
    parser.add_argument("--against", type=Path, default=HERE, metavar="CHECKOUT")
    options = parser.parse_args()
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        if options.case == "file":
            one_file(Path(scratch), options.against)
        else:
            day(Path(scratch))


if __name__ == "__main__":
    main()
