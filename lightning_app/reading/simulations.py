"""Complete records to train on: a stored set of simulations, or a user's folder."""

import json
import zipfile
from pathlib import Path

import numpy as np

from lightning_app.numerics.simulators import Simulation
from lightning_app.numerics.spectra import EvolutionarySpectrum
from lightning_app.reading.objects import read
from lightning_app.records import InputError

FORMAT_VERSION = 1
SET_NAME = "simulations.npz"
SPECTRUM_ARRAYS = ("frequency_hz", "time_s", "density")


def load_set(path: Path) -> list[Simulation]:
    """Read what `save_set` wrote."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            header, names = json.loads(arrays["header"].tobytes()), set(arrays.files)
            if header["format_version"] <= FORMAT_VERSION:
                return [
                    Simulation(
                        values=arrays[f"{index}/values"],
                        spectrum=EvolutionarySpectrum(*(arrays[f"{index}/{name}"] for name in SPECTRUM_ARRAYS))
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
        for record in read(path, dt_s=dt_s, detect=False):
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
