"""Sets of simulations: generated from a seed, cached, or read from a user's folder."""

import hashlib
import inspect
import json
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from tqdm import tqdm

import lightning_app
from lightning_app.glue.atomic import written_whole
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.simulators import Simulation, Simulator

FORMAT_VERSION = 1
SET_NAME = "simulations.npz"
CACHE_DIR = "data/simulations"
_SPECTRUM = ("frequency_hz", "time_s", "density")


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
    """A hash of the seed, the simulator's settings and code, and its first record."""
    settings = repr((seed, _described(simulator)))
    # The record tells of changes that those miss: in code that the simulator calls, or in a file that it reads.
    first = _simulate(simulator, seed, 0).values.astype("<f4")
    return hashlib.sha256(re.sub(r" at 0x\w+", "", settings).encode() + first.tobytes()).hexdigest()[:16]


def _described(value: object) -> object:
    """With what `repr` leaves out: the middle of a long array, and the settings and code of any simulator within."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _described(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_described(part) for part in value]
    if isinstance(value, Simulator) and not isinstance(value, type):
        source = Path(getattr(inspect.getmodule(value), "__file__", None) or "")
        code = zlib.crc32(source.read_bytes()) if source.is_file() else None
        return type(value).__qualname__, code, _described(getattr(value, "__dict__", None))
    return value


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
    return Simulation(values, float(simulation.dt_s), simulation.spectrum, simulation.parameters)


def save_set(members: Sequence[Simulation], path: Path) -> None:
    """Write one .npz file: a JSON `header`, and arrays named `<index>/values`, `<index>/density` and so on."""
    entries = [{"dt_s": member.dt_s, "parameters": dict(member.parameters)} for member in members]
    header = json.dumps({"format_version": FORMAT_VERSION, "simulations": entries}, default=float)
    arrays: dict = {"header": np.frombuffer(header.encode(), np.uint8)}
    for index, member in enumerate(members):
        arrays[f"{index}/values"] = member.values
        if member.spectrum is not None:
            arrays |= {f"{index}/{name}": getattr(member.spectrum, name) for name in _SPECTRUM}
    with written_whole(path) as draft:
        np.savez(draft, **arrays)


def load_set(path: Path) -> list[Simulation]:
    """Read what `save_set` wrote."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            header, names = json.loads(arrays["header"].tobytes()), set(arrays.files)
            if header["format_version"] <= FORMAT_VERSION:
                return [
                    Simulation(
                        values=arrays[f"{index}/values"],
                        spectrum=EvolutionarySpectrum(*(arrays[f"{index}/{name}"] for name in _SPECTRUM))
                        if f"{index}/density" in names
                        else None,
                        **entry,
                    )
                    for index, entry in enumerate(header["simulations"])
                ]
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged or is not a simulation set; delete it and simulate again") from None
    raise InputError(f"{path} has format version {header['format_version']}, which needs a newer gapspec")


def load_folder(folder: str | Path, dt_s: float | None = None) -> list[Simulation]:
    """The set that `gapspec simulate` wrote there, or else every channel of every file, in order of name.

    Args:
        folder: Complete records in any format that `read` takes.
        dt_s: The time step of files that do not state one.
    """
    folder = Path(folder)
    if (folder / SET_NAME).exists():
        return load_set(folder / SET_NAME)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    members = []
    for path in sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")):
        # Simulations may well hold exact zeros or level stretches, so nothing is detected.
        for record in lightning_app.read(path, dt_s=dt_s, detect=False):
            if record.missing.any():
                raise InputError(
                    f"{path} has {record.missing.sum():,} missing samples; training needs complete records"
                )
            if not np.ptp(record.values):
                raise InputError(
                    f"{path}: channel {record.component} is constant, so there is nothing to learn from it"
                )
            members.append(Simulation(record.values, record.dt_s, parameters={"file": path.name}))
    if not members:
        raise InputError(f"{folder} holds no records")
    return members
