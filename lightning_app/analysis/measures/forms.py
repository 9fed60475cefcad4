"""Draws of one channel in the forms that measures take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from lightning_app.analysis.processing.steps import Form, Processing
from lightning_app.analysis.settings import Measuring
from lightning_app.numerics.draws import Draws
from lightning_app.numerics.spectra import EvolutionarySpectrum, long_spectra, wavelets
from lightning_app.records import Floats, Record


@dataclass(frozen=True, eq=False)
class Forms:
    """A few draws in memory, or all those of a long record. Each form is computed once.

    Attributes:
        whole: The draws as recorded, at the channel's full length.
        shared: The samples that the other channels of the measure cover too, to which every form is cut.
        example: (time,) the ensemble's first draw as recorded, for a choice that must be the same for all.
    """

    record: Record
    settings: Measuring
    processing: Processing
    whole: Draws
    shared: slice
    example: Floats

    @property
    def dt_s(self) -> float:
        return self.record.dt_s

    @cached_property
    def recorded(self) -> Draws:
        return self.whole.during(self.shared.start, self.shared.stop)

    @cached_property
    def acceleration(self) -> Draws:
        return self.processed("acceleration")

    def processed(self, form: Form) -> Draws:
        return self._ground(form).during(self.shared.start, self.shared.stop)

    @property
    def signal(self) -> Draws:
        """What the sensor measures, in the record's units: as recorded, unless there is a response to remove."""
        if not (self.record.seismic and self.processing.removes_response):
            return self.recorded
        return self.processed("velocity") if self.record.quantity == "velocity" else self.acceleration

    def epsds(self) -> Iterator[EvolutionarySpectrum]:
        if (signal := self.signal).held is None:
            return long_spectra.epsds(signal, self.dt_s)
        return iter([wavelets.epsd(signal.held, self.dt_s)])

    @cached_property
    def _ground(self) -> Callable[[Form], Draws]:
        return self.processing.of_draws(self.whole)
