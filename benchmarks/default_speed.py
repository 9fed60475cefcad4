"""The default method's CPU time beside the Gibbs sampler's, and how its time and memory grow with length.

python benchmarks/default_speed.py RECORDS [--record NAME]
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from harness.cases import Case, cases
from harness.methods import completed
from lightning_app.networks.checkpoints import load_imputer
from lightning_app.numerics.patterns import lose
from lightning_app.records import Record, Recording

DRAWS = 500
SCENARIOS = {
    "paper": ("random30", "gaps10", "gaps30", "gaps70"),
    "native": ("random30", "gaps30", "hole", "clip50"),
    "stations": ("hole1", "packets30", "random50", "clip50"),
}


def seconds(work, *arguments) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def default(network, values, dt_s, clip=None):
    network.fill(Recording(tuple(Record(channel, dt_s, clip) for channel in np.atleast_2d(values))), range(DRAWS), 0)


def cost(values, dt_s) -> tuple[float, float]:
    """Seconds, and the megabytes added to the peak of a process that has already loaded everything."""
    network = load_imputer("default")
    default(network, np.r_[np.nan, values[1:200]], dt_s)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds(default, network, values, dt_s), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=Path)
    parser.add_argument("--record", default="", help="a part of the name of the one to time; default: the first")
    options = parser.parse_args()

    def case(suite: str, scenario: str) -> Case:
        return next(each for each in cases(options.records, suite, scenario) if options.record in each.name)

    # Lengths come first, since a child process starts with its parent's peak memory.
    print("| Lost | Samples | Time, s | Memory, MB | At ten times the length: time | Memory |\n" + "|---" * 6 + "|")
    native, rng = case("native", "random30"), np.random.default_rng(0)
    pairs = {}
    for pattern in ("random", "gaps"):
        damaged = np.where(lose(native.truth.size, pattern, 0.3, rng), np.nan, native.truth[0])
        pairs[f"30%, {pattern}"] = damaged, np.tile(damaged, 10)
    pairs["One gap of 200"] = rng.standard_normal(60_000), rng.standard_normal(600_000)
    for values in pairs["One gap of 200"]:
        values[30_000:30_200] = np.nan
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, pair in pairs.items():
            (time_s, megabytes), long = (pool.submit(cost, values, native.dt_s).result() for values in pair)
            growth = f"×{long[0] / time_s:.1f} | ×{long[1] / megabytes:.1f}"
            print(f"| {name} | {pair[0].size:,} | {time_s:.2f} | {megabytes:.0f} | {growth} |", flush=True)

    print("\n| Case | Default, s | Gibbs sampler, s | Ratio |\n|---|---|---|---|")
    network = load_imputer("default")
    default(network, native.damaged[:, :300], native.dt_s)  # both compile on first use
    completed(case("paper", "random30"), "gibbs", 1)
    for suite, scenarios in SCENARIOS.items():
        for scenario in scenarios:
            each = case(suite, scenario)
            ours = min(seconds(default, network, each.damaged, each.dt_s, each.clip) for _ in range(2))
            theirs = seconds(completed, each, "gibbs", DRAWS)
            print(f"| {suite} {scenario} | {ours:.2f} | {theirs:.1f} | {ours / theirs:.3f} |", flush=True)


if __name__ == "__main__":
    main()
