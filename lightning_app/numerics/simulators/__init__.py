"""Physics-based simulators. `simulate(rng)` gives one record in SI units."""

from lightning_app.numerics.simulators.broad import Broad
from lightning_app.numerics.simulators.distributions import Parameter, Parametric, draw
from lightning_app.numerics.simulators.processes import (
    CloughPenzien,
    Jonswap,
    Kaimal,
    KanaiTajimi,
    NonSeparable,
    SpectralProcess,
)
from lightning_app.numerics.simulators.protocol import Simulation, Simulator
from lightning_app.numerics.simulators.recorded import Recorded
from lightning_app.numerics.simulators.sabetta import Sabetta2021
from lightning_app.numerics.simulators.scenarios import Scenarios
from lightning_app.numerics.simulators.stochastic import FiniteFault, PointSource
from lightning_app.numerics.spectra import represent

__all__ = ["Broad", "FiniteFault", "PointSource", "Recorded", "Sabetta2021", "Scenarios"]  # of earthquakes
__all__ += ["CloughPenzien", "Jonswap", "Kaimal", "KanaiTajimi", "NonSeparable"]  # of a given spectrum
__all__ += ["Parameter", "Parametric", "Simulation", "Simulator", "SpectralProcess", "draw", "represent"]
