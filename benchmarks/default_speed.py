"""The default method's time beside the yardstick's `gibbs_ar`, and how its time and memory grow with length.

python benchmarks/default_speed.py YARDSTICK
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import lightning_app
from lightning_app.numerics.patterns import lose

DRAWS = 500


def seconds(work, *arguments, repeats=3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def default(values, dt_s, draws=DRAWS):
    return lightning_app.reconstruct(values, dt_s=dt_s, draws=draws).ensemble


def cost(values, dt_s) -> tuple[float, float]:
    """Seconds, and the megabytes added to the peak of a process that has already loaded everything."""
    default(values[:300], dt_s, 2)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    first = seconds(default, values, dt_s, repeats=1)
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return min(first, seconds(default, values, dt_s, repeats=1)), added


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yardstick", type=Path)
    folder = parser.parse_args().yardstick
    sys.path.insert(0, str(folder))
    cases, gibbs_ar = import_module("cases").cases, import_module("rivals").gibbs_ar

    def case(suite, scenario):
        return next(each for each in cases(folder / "records/quake", suite, scenario) if "GSA" in each.record)

    # Lengths come first, since a child process starts with its parent's peak memory.
    native, lengths = case("native", "random30"), []
    for pattern in ("random", "gaps"):
        damaged = np.where(lose(native.truth.size, pattern, 0.3, np.random.default_rng(0)), np.nan, native.truth)
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            short, long = (pool.submit(cost, np.tile(damaged, times), native.dt_s).result() for times in (1, 10))
        cells = (f"{a:.3g} | {b:.3g} | {b / a:.1f}" for a, b in zip(short, long, strict=True))
        lengths.append(f"| {pattern} | {' | '.join(cells)} |")

    print("| Rate | 30% lost | Default, s | `gibbs_ar`, s | Ratio |\n|---|---|---|---|---|")
    default(native.damaged, native.dt_s, 2)  # both compile on first use
    gibbs_ar(native.damaged[:300], native.dt_s, 2, 0)
    for suite in ("paper", "native"):
        for scenario in ("random30", "gaps30"):
            each = case(suite, scenario)
            ours = seconds(default, each.damaged, each.dt_s)
            theirs = seconds(gibbs_ar, each.damaged, each.dt_s, DRAWS, 0, repeats=1)
            print(f"| {1 / each.dt_s:.0f} Hz | {scenario[:-2]} | {ours:.2f} | {theirs:.1f} | {ours / theirs:.3f} |")
    print("\n| 30% lost, 200 Hz | 25 s: time, s | 250 s | Ratio | 25 s: memory, MB | 250 s | Ratio |")
    print("|---|---|---|---|---|---|---|", *lengths, sep="\n")


if __name__ == "__main__":
    main()
