"""All draws of a long record at once, in forms that are worked out only where they are read."""

from collections.abc import Iterator
from functools import cached_property, partial

from lightning_app.analysis.measures.forms import Forms
from lightning_app.analysis.processing.steps import Processing, acceleration_units
from lightning_app.numerics.draws import Draws
from lightning_app.numerics.ground_motion import long_records
from lightning_app.numerics.spectra import long_spectra
from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.spectra.stationary import FourierSpectrum
from lightning_app.records import Floats

LONG_SAMPLES = 200_000
REACH_CYCLES = 4  # of the high-pass corner, after which less than 1e-4 is left of the filter's ringing


def is_long(processing: Processing) -> bool:
    """Whether a channel is long, and a gap changes its processed motion only nearby. With no filter, it drifts on."""
    record = processing.record
    local = acceleration_units(record) is None or 0 < 16 * _reach(processing) < record.values.size
    return record.values.size >= LONG_SAMPLES and local


def _reach(processing: Processing) -> int:
    highpass_hz = processing.correction.highpass_hz
    return round(REACH_CYCLES / highpass_hz / processing.record.dt_s) if highpass_hz else 0


class LongMotion(Forms[Draws]):
    """A `Motion` whose forms are `Draws`."""

    @cached_property
    def recorded(self) -> Draws:
        return self.whole.during(self.shared.start, self.shared.stop)

    @cached_property
    def acceleration(self) -> Draws:
        return self._processed("acceleration")

    @property
    def velocity(self) -> Draws:
        return self._processed("velocity")

    @property
    def intensity(self) -> dict[str, Floats]:
        pgv, pgd = (long_records.largest(self._processed(form)) for form in ("velocity", "displacement"))
        return {"pgv": pgv, "pgd": pgd, **long_records.acceleration_measures(self.acceleration, self.dt_s)}

    def fourier(self, form: str) -> FourierSpectrum:
        return long_spectra.fourier_amplitude(getattr(self, form), self.dt_s)

    def epsds(self) -> Iterator[EvolutionarySpectrum]:
        return long_spectra.epsds(self.signal, self.dt_s)

    def _processed(self, form: str) -> Draws:
        """Every draw loses the reference's trend, since gaps hardly change that of a long record."""
        reference = getattr(self.processing.motion(self.whole.reference), form)
        process = partial(_without_detrending, self.processing, form)
        draws = long_records.filtered(self.whole, process, _reach(self.processing), reference)
        return draws.during(self.shared.start, self.shared.stop)


def _without_detrending(processing: Processing, form: str, values: Floats) -> Floats:
    return getattr(processing.motion(values, detrend=False), form)
