"""Draws of one channel in the forms that measures take."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lightning_app.analysis.processing.steps import Form, Processing
from lightning_app.analysis.settings import Measuring
from lightning_app.numerics.draws import Draws
from lightning_app.numerics.spectra import EvolutionarySpectrum, Spectrum, long_spectra, psd, wavelets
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
        """What the sensor measures, in the record's units: as recorded, unless there is a response to remove.

        Its spectra still need `inverse_response`.
        """
        if self.processing.divides_spectra or not (self.record.seismic and self.processing.removes_response):
            return self.recorded
        return self.processed("velocity") if self.record.quantity == "velocity" else self.acceleration

    def inverse_response(self, frequency_hz: Floats) -> np.ndarray:
        """The complex factor that takes out of a transform whatever response is left in `signal`."""
        left_in = self.processing.divides_spectra
        return self.processing.inverse_response(frequency_hz) if left_in else np.ones_like(frequency_hz)

    def power_gain(self, frequency_hz: Floats) -> Floats:
        return np.abs(self.inverse_response(frequency_hz)) ** 2

    def psd(self) -> Spectrum:
        frequency_hz, density = psd(self.signal, self.dt_s, self.settings.segment_s)
        return Spectrum(frequency_hz, density * self.power_gain(frequency_hz))

    def epsds(self) -> Iterator[EvolutionarySpectrum]:
        signal, dt_s, wavelet = self.signal, self.dt_s, self.settings.wavelet
        whole = None if signal.held is None else [wavelets.epsd(signal.held, dt_s, wavelet=wavelet)]
        for found in whole or long_spectra.epsds(signal, dt_s, wavelet):
            gain = self.power_gain(found.frequency_hz).astype(found.density.dtype)[:, None]
            yield replace(found, density=found.density * gain) if self.processing.divides_spectra else found

    @cached_property
    def _ground(self) -> Callable[[Form], Draws]:
        return self.processing.of_draws(self.whole)
