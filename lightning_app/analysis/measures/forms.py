"""Which records are ground motion, and a few draws of one in the forms that measures take."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from lightning_app.analysis.processing.steps import Processing, is_seismic
from lightning_app.analysis.settings import Measuring
from lightning_app.numerics.ground_motion.intensity import of_motion
from lightning_app.numerics.ground_motion.kinematics import Ground
from lightning_app.numerics.spectra import stationary, wavelets
from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.records import Floats, Record

Form = TypeVar("Form")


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

    def fourier(self, form: str) -> stationary.FourierSpectrum:
        return stationary.fourier_amplitude(getattr(self, form), self.dt_s)

    def epsds(self) -> Iterator[EvolutionarySpectrum]:
        yield wavelets.epsd(self.signal, self.dt_s)

    @cached_property
    def _ground(self) -> Ground:
        return self.processing.motion_of_draws(self.whole)
