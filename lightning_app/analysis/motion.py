"""Which records are ground motion, and a few draws of one in the forms that measures take."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from lightning_app.analysis.processing import Processing
from lightning_app.analysis.settings import Measuring
from lightning_app.numerics import spectra, wavelets
from lightning_app.numerics.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.ground import Ground
from lightning_app.numerics.measures import of_motion
from lightning_app.numerics.record import SI_UNITS, Floats, Record

SLOWEST_ACCELEROGRAM_DT_S = 0.1

Form = TypeVar("Form")


def is_seismic(record: Record) -> bool:
    """Whether the record shows ground acceleration or velocity in SI units, and so has intensity measures."""
    in_si = record.quantity in ("acceleration", "velocity") and record.units == SI_UNITS[record.quantity]
    return in_si and not record.faults


def acceleration_units(record: Record) -> str | None:
    """None if the record cannot be taken as ground motion.

    A record that states no units gets a response spectrum, labelled "unknown", unless it is known to be
    something else or is sampled too slowly for an accelerogram.
    """
    if is_seismic(record):
        return SI_UNITS["acceleration"]
    unstated = record.units == "unknown" and record.quantity in ("acceleration", "unknown")
    return record.units if unstated and not record.faults and record.dt_s <= SLOWEST_ACCELEROGRAM_DT_S else None


def signal_form(processing: Processing) -> str:
    """What the sensor measures, in the record's units: as recorded, unless there is a response to remove."""
    record = processing.record
    return record.quantity if is_seismic(record) and processing.removes_response else "recorded"


@dataclass(frozen=True, eq=False)
class Forms(Generic[Form]):
    """Draws of one channel in the forms that measures take. Each form is computed once for all of them.

    Attributes:
        whole: The draws as recorded, at the channel's full length.
        shared: The samples that the other channels of the measure cover too, to which every form is cut.
        example: (time,) the ensemble's first draw as recorded, for a choice that must be the same for all.
    """

    record: Record
    settings: Measuring
    processing: Processing
    whole: Form
    shared: slice
    example: Floats

    @property
    def dt_s(self) -> float:
        return self.record.dt_s

    @property
    def signal(self) -> Form:
        return getattr(self, signal_form(self.processing))


class Motion(Forms[Floats]):
    """A few draws, with each form as (draw, time)."""

    @property
    def recorded(self) -> Floats:
        return self.whole[:, self.shared]

    @property
    def acceleration(self) -> Floats:
        return self._ground.acceleration[:, self.shared]

    @property
    def velocity(self) -> Floats:
        return self._ground.velocity[:, self.shared]

    @property
    def intensity(self) -> dict[str, Floats]:
        return of_motion(self.acceleration, self.velocity, self._ground.displacement[:, self.shared], self.dt_s)

    def fourier(self, form: str) -> spectra.FourierSpectrum:
        return spectra.fourier_amplitude(getattr(self, form), self.dt_s)

    def epsds(self) -> Iterator[EvolutionarySpectrum]:
        yield wavelets.epsd(self.signal, self.dt_s)

    @cached_property
    def _ground(self) -> Ground:
        return self.processing.motion_of_draws(self.whole)
