"""Sets of simulations, generated from a seed and cached."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from lightning_app.numerics.simulators import Simulation, Simulator
from lightning_app.numerics.simulators.versions import described
from lightning_app.reading.simulations import load_set
from lightning_app.records import InputError
from lightning_app.writing.simulations import save_set

CACHE_DIR = "data/simulations"


def simulations(
    simulator: Simulator, count: int, seed: int = 0, cache_dir: str | Path | None = CACHE_DIR
) -> list[Simulation]:
    """`count` simulations, each of which depends only on the simulator, the seed and its index.

    They are kept in `cache_dir` unless it is None. Of several processes that ask at once, one simulates.
    """
    if count < 1 or seed < 0:
        raise InputError(f"the count must be positive and the seed not negative, not {count} and {seed}")
    if cache_dir is None:
        indices = tqdm(range(count), "simulating", unit="record", delay=1, leave=False, disable=None)
        return [_simulate(simulator, seed, index) for index in indices]
    path = Path(cache_dir, f"{type(simulator).__name__}-{count}-{signature(simulator, seed)}.npz")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                save_set(simulations(simulator, count, seed, None), path)
    return load_set(path)


def signature(simulator: Simulator, seed: int) -> str:
    """A hash of the seed, the simulator's parameters and version, and its first record."""
    settings = repr((seed, described(simulator)))
    # The record tells of changes that those miss: in code that the simulator calls, or in a file that it reads.
    first = _simulate(simulator, seed, 0).values.astype("<f4")
    return hashlib.sha256(re.sub(r" at 0x\w+", "", settings).encode() + first.tobytes()).hexdigest()[:16]


def _simulate(simulator: Simulator, seed: int, index: int) -> Simulation:
    return simulate_checked(simulator, np.random.default_rng([seed, index]))


def simulate_checked(simulator: Simulator, rng: np.random.Generator) -> Simulation:
    """One simulation, refused in a line if a user's simulator returns something else."""
    simulation = simulator.simulate(rng)
    name = type(simulator).__name__
    if not isinstance(simulation, Simulation):
        raise InputError(f"{name}.simulate must return a Simulation, not {type(simulation).__name__}")
    values = np.asarray(simulation.values, float)
    if values.ndim != 1 or not values.size or not np.isfinite(values).all() or not 0 < simulation.dt_s < np.inf:
        raise InputError(f"{name} must give one row of finite samples and a positive dt_s")
    return replace(simulation, values=values, dt_s=float(simulation.dt_s))
