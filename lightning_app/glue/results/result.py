"""A channel's ensemble of complete records, with spectra and measures that are computed on first use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from lightning_app.glue.results.estimates import Estimate, EvolutionaryEstimate
from lightning_app.numerics import measures, response, spectra, wavelets
from lightning_app.numerics.bands import Band, Tails, band
from lightning_app.numerics.baselines import zero_fill
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import SI_UNITS, Floats, Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DRAWS = 10_000
MAX_ENSEMBLE_VALUES = 400_000_000  # 3.2 GB: 500 draws of 66 minutes at 200 Hz
# Every draw's evolutionary PSD is kept at the times by which these shares of the draws' variance have passed.
INSTANT_SHARES = (0.1, 0.35, 0.65, 0.9)
SLOWEST_ACCELEROGRAM_DT_S = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The reconstruction of one channel. `dataclasses.replace` gives the same ensemble with other settings.

    Attributes:
        record: The damaged channel.
        ensemble: (draw, time) complete records, in the record's units.
        seed: The seed of the draws.
        method: The model's name or path, as it was asked for.
        model: The model's name and the hash of its weights; "none" if nothing had to be filled.
        periods_s: The response spectrum's periods.
        dampings: Its damping ratios.
        highpass_hz: The filter corner for PGV and PGD.
    """

    record: Record
    ensemble: Floats
    seed: int = 0
    method: str = "default"
    model: str = "unknown"
    periods_s: Sequence[float] = response.PERIODS_S
    dampings: Sequence[float] = (0.05,)
    highpass_hz: float = measures.HIGHPASS_HZ

    def __post_init__(self) -> None:
        if self.ensemble.shape[1:] != self.record.values.shape or not len(self.ensemble):
            raise InputError(f"the ensemble must be (draw, {self.record.values.size}), not {self.ensemble.shape}")
        for name in ("periods_s", "dampings"):  # one number is as good as a list of one
            object.__setattr__(self, name, tuple(np.array(getattr(self, name), float, ndmin=1).tolist()))
        if not self.dampings:
            raise InputError("give at least one damping, such as 0.05")
        for damping in self.dampings:
            response.checked_oscillators(self.periods_s, damping)
        measures.check_corner(self.highpass_hz)

    def __repr__(self) -> str:
        record = self.record
        return (
            f"<Result {record.name} {record.component}: {len(self.ensemble)} draws of {record.values.size} samples "
            f"in {record.units}, {record.lost.mean():.1%} filled, method {self.method}>"
        )

    @property
    def seismic(self) -> bool:
        """Whether the record is ground acceleration or velocity in SI units, and so has intensity measures."""
        quantity = self.record.quantity
        return quantity in ("acceleration", "velocity") and self.record.units == SI_UNITS[quantity]

    @property
    def acceleration_units(self) -> str | None:
        """The units of `acceleration`, or None if the record cannot be taken as ground motion.

        A record that states no units gets a response spectrum, labelled "unknown", unless it is known to be
        something else or is sampled too slowly for an accelerogram.
        """
        record = self.record
        if self.seismic:
            return SI_UNITS["acceleration"]
        unstated = record.units == "unknown" and record.quantity in ("acceleration", "unknown")
        return record.units if unstated and record.dt_s <= SLOWEST_ACCELEROGRAM_DT_S else None

    @property
    def acceleration_record(self) -> Record:
        """The record as the description of motions that went through `acceleration`, for exporting them."""
        if not self.seismic:
            return self.record
        return replace(self.record, quantity="acceleration", units=SI_UNITS["acceleration"])

    @property
    def processing(self) -> str:
        """What is done to each draw, and to zero fill, before it is measured."""
        if not self.seismic:
            return "Each draw loses its mean. Seismic measures need ground acceleration or velocity in known units."
        converted = "is differentiated to acceleration and " if self.record.quantity == "velocity" else ""
        return (
            f"Each draw {converted}loses its mean. For PGV and PGD it is padded with zeros, high-passed at "
            f"{self.highpass_hz:g} Hz (zero-phase Butterworth, {measures.POLES} poles) and integrated; "
            "nothing else is filtered."
        )

    def acceleration(self, values: Floats) -> Floats:
        """(..., time) values in the record's units, such as some draws, as ground acceleration with no offset."""
        if self.acceleration_units is None:
            raise InputError(f"{self.record.component} is in {self.record.units}, which is not ground motion")
        if self.record.quantity == "velocity":
            values = measures.differentiate(values, self.record.dt_s)
        return values - values.mean(axis=-1, keepdims=True)

    def of_complete(self, values: ArrayLike) -> Self:
        """The result, with these settings, of one complete version of the record: the truth, for example."""
        samples = spectra.complete_samples(values, self.record.dt_s)
        if samples.shape != self.record.values.shape:
            raise InputError(f"the complete record needs {self.record.values.size} samples, not {samples.shape}")
        record = replace(self.record, values=samples, clip=None, findings=())
        return replace(self, record=record, ensemble=samples[None], model="none")

    @cached_property
    def zero_filled(self) -> Floats:
        """(time,): the record with its gaps set to the observed mean."""
        return zero_fill(self.record)

    @cached_property
    def waveform(self) -> Band:
        """(time,) median and 95% band, which is the record itself where it was observed."""
        edges = np.tile(self.record.values, (3, 1))
        lost = np.flatnonzero(self.record.lost)
        for columns in np.array_split(lost, 1 + lost.size * len(self.ensemble) // spectra.CHUNK_SAMPLES):
            edges[:, columns] = band(self.ensemble[:, columns])
        return Band(*edges)

    @cached_property
    def psd(self) -> Estimate:
        """(draw, frequency) Welch PSD of the record as it was recorded."""
        frequency_hz, filled = spectra.psd(self.zero_filled, self.record.dt_s)
        draws = self._each_draw(lambda chunk: spectra.psd(chunk, self.record.dt_s).density)
        return Estimate("PSD", self._density_units, draws, filled, {"frequency_hz": frequency_hz})

    @cached_property
    def epsd(self) -> EvolutionaryEstimate:
        """The Morlet evolutionary PSD of the record as it was recorded."""
        filled = wavelets.epsd(self.zero_filled, self.record.dt_s)
        some = next(self._chunks())
        doubt = np.cumsum(some.var(axis=0) if len(some) > 1 else (some[0] - some.mean()) ** 2)
        strong = np.searchsorted(doubt, np.multiply(INSTANT_SHARES, doubt[-1])) / doubt.size
        columns = np.unique(np.round(strong * (filled.time_s.size - 1)).astype(int))
        total, tails, instants = np.zeros_like(filled.density), Tails(len(self._distinct)), []
        for chunk in self._chunks(at_most=32):
            density = wavelets.epsd(chunk, self.record.dt_s).density
            total += density.sum(axis=0)
            tails.add(density)
            instants.append(density[..., columns])
        return EvolutionaryEstimate(
            self._density_units,
            filled.frequency_hz,
            filled.time_s,
            total / len(self._distinct),
            *tails.edges(),
            filled.density,
            filled.time_s[columns],
            self._for_all_draws(instants),
        )

    @cached_property
    def fourier(self) -> Estimate:
        """(draw, frequency) Fourier amplitude in twelfth-octave bands: of acceleration, for a seismic record."""

        def amplitude(values: Floats) -> spectra.FourierSpectrum:
            return spectra.fourier_amplitude(self.acceleration(values) if self.seismic else values, self.record.dt_s)

        frequency_hz, filled = amplitude(self.zero_filled)
        units = "m/s" if self.seismic else f"({self.record.units})*s"
        draws = self._each_draw(lambda chunk: amplitude(chunk).amplitude)
        return Estimate("Fourier amplitude", units, draws, filled, {"frequency_hz": frequency_hz})

    @cached_property
    def response(self) -> Estimate | None:
        """(draw, damping, period) pseudo-acceleration, or None if the record is not ground motion."""
        if self.acceleration_units is None:
            return None

        def spectrum(values: Floats) -> Floats:
            ground, dt_s = self.acceleration(values), self.record.dt_s
            return np.stack([response.response_spectrum(ground, dt_s, self.periods_s, z) for z in self.dampings], -2)

        draws = self._each_draw(spectrum, at_most=response.LANES, samples=response.LANE_SAMPLES)
        axes = {"damping": np.array(self.dampings, float), "period_s": np.array(self.periods_s, float)}
        return Estimate("PSA", self.acceleration_units, draws, spectrum(self.zero_filled), axes)

    @cached_property
    def measures(self) -> dict[str, Estimate]:
        """(draw,) pga, pgv, pgd, arias, cav, d5_75 and d5_95; empty unless the record is `seismic`."""
        if not self.seismic:
            return {}

        def table(values: Floats) -> Floats:
            found = measures.intensity_measures(self.acceleration(values), self.record.dt_s, self.highpass_hz)
            return np.stack([found[name] for name in measures.MEASURES], axis=-1)

        draws, filled = self._each_draw(table), table(self.zero_filled)
        return {
            name: Estimate(label, units, draws[:, column], filled[column])
            for column, (name, (label, units)) in enumerate(measures.MEASURES.items())
        }

    def save(self, path: str | Path) -> Path:
        """Write the ensemble, spectra and measures as NetCDF, to `path` or, if that is a folder, its result.nc."""
        from lightning_app.glue.results.netcdf import save

        return save(self, path)

    def plot(self, name: str = "record", truth: ArrayLike | None = None) -> "Figure":
        """One Matplotlib figure: "record", "psd", "epsd", "response" or "motions"."""
        from lightning_app.glue.results.figures import Figures

        return Figures(self, truth).draw(name)

    def save_figures(self, folder: str | Path, truth: ArrayLike | None = None) -> list[Path]:
        """Write every figure as NAME.png, with the complete record beside the draws if it is known."""
        from lightning_app.glue.results.figures import Figures

        return Figures(self, truth).save(Path(folder))

    @property
    def _density_units(self) -> str:
        return f"({self.record.units})^2/Hz"

    @cached_property
    def _distinct(self) -> Floats:
        """The draws that need computing: those of a complete record are all the same."""
        return self.ensemble if self.record.lost.any() else self.ensemble[:1]

    def _chunks(self, at_most: int = 128, samples: int = spectra.CHUNK_SAMPLES) -> Iterator[Floats]:
        return spectra.chunks(self._distinct, min(samples, at_most * self.record.values.size))

    def _each_draw(self, function: Callable[[Floats], Floats], **limits: int) -> Floats:
        return self._for_all_draws([function(chunk) for chunk in self._chunks(**limits)])

    def _for_all_draws(self, parts: list[Floats]) -> Floats:
        return np.repeat(np.concatenate(parts), len(self.ensemble) // len(self._distinct), axis=0)


def check_size(record: Record, draws: int, seed: int) -> None:
    """Refuse an ensemble that cannot be drawn or held."""
    if not isinstance(draws, Integral) or not 1 <= draws <= MAX_DRAWS:
        raise InputError(f"the number of draws must be a whole number from 1 to {MAX_DRAWS:,}, not {draws}")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"the seed must be a whole number from 0 to 2^63 - 1, not {seed}")
    samples = record.values.size
    if draws * samples > MAX_ENSEMBLE_VALUES:
        raise InputError(
            f"{draws:,} draws of {samples:,} samples are over the limit of {MAX_ENSEMBLE_VALUES:,} values; "
            f"ask for at most {MAX_ENSEMBLE_VALUES // samples:,} draws, or choose a part with --start and --end"
        )
