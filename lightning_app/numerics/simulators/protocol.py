"""What a simulator is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from lightning_app.numerics.spectra import EvolutionarySpectrum
from lightning_app.records import Floats


@dataclass(frozen=True, eq=False)
class Simulation:
    """One complete record, in SI units, with its true spectrum where the simulator knows it.

    Attributes:
        parameters: What was drawn.
        companions: The other channels of the same recording, each of the same length and step.
    """

    values: Floats
    dt_s: float
    spectrum: EvolutionarySpectrum | None = None
    parameters: Mapping[str, float | str] = field(default_factory=dict)
    companions: tuple["Simulation", ...] = ()


@runtime_checkable
class Simulator(Protocol):
    """Any class with this method can be named by `class_path` in a config."""

    if TYPE_CHECKING:

        def simulate(self, rng: np.random.Generator) -> Simulation: ...

    else:  # unannotated, or jsonargparse would refuse a user's class that lacks the same annotations

        def simulate(self, rng):
            """Draw the physical parameters and one record, taking all randomness from `rng`."""
