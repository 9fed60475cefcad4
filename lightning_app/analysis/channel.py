"""One channel's draws, with spectra and measures that are computed on first use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from numpy.typing import ArrayLike

from lightning_app.analysis.ensemble import Ensemble
from lightning_app.analysis.measures.estimates import Estimate, EvolutionaryEstimate
from lightning_app.analysis.measures.evaluation import Evaluation
from lightning_app.analysis.measures.registry import SEA_STATES
from lightning_app.analysis.measures.segments import segment_for_the_sensor
from lightning_app.analysis.processing import corners, limits
from lightning_app.analysis.processing.steps import Correction, Processing
from lightning_app.analysis.quality.verdict import Verdict, judge
from lightning_app.analysis.settings import Measuring
from lightning_app.numerics.bands import Band
from lightning_app.numerics.draws import complete_samples
from lightning_app.numerics.spectra.stationary import segment_for
from lightning_app.numerics.spectra.waves import wave_band_hz, wave_segment_s
from lightning_app.records import SI_UNITS, Caution, Fault, Flag, Floats, InputError, Record, Recording, option


class _WholeDraws:
    """A field that takes whole draws or an `Ensemble`, keeps the fills, and builds whole draws only if it is read."""

    def __set__(self, channel: "ChannelAnalysis", draws: Floats | Ensemble) -> None:
        vars(channel)["drawn"] = draws if isinstance(draws, Ensemble) else Ensemble.of(channel.record, draws)

    def __get__(self, channel: "ChannelAnalysis | None", owner: type) -> Floats:
        if channel is None:
            raise AttributeError("the ensemble has no default")
        if "whole" not in vars(channel):
            vars(channel)["whole"] = channel.drawn.draws()
        return vars(channel)["whole"]


@dataclass(frozen=True, eq=False, repr=False)
class ChannelAnalysis(Measuring):
    """The reconstruction of one channel. `dataclasses.replace` gives the same ensemble with other settings.

    Attributes:
        record: The damaged channel.
        ensemble: (draw, time) complete records, as recorded and in the record's units.
        seed: The seed of the draws.
        method: The model's name or path, as it was asked for.
        model: The model's name and the hash of its weights; "none" if nothing had to be filled.
        shared: The correction that it shares with other channels, in place of what its own data call for.
        card: What the weights record: the "scenario" that they were trained on, and the coverage "measured".
        options: Those of reading and drawing that the user gave, as plain values.
        recording: The whole of which this is one channel; None for a result that was loaded.
    """

    record: Record
    ensemble: _WholeDraws = _WholeDraws()
    seed: int = 0
    method: str = "default"
    model: str = "unknown"
    shared: Correction | None = field(default=None, kw_only=True)
    card: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    options: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    recording: Recording | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        record = self.record
        return (
            f"<Result {record.name} {record.component}: {len(self.drawn)} draws of {record.values.size} samples "
            f"in {record.units}, {record.lost.mean():.1%} filled, method {self.method}>"
        )

    @property
    def drawn(self) -> Ensemble:
        return vars(self)["drawn"]

    def draw(self, index: int) -> Floats:
        """(time,): one row of `ensemble`, without building the others."""
        if not -len(self.drawn) <= index < len(self.drawn):
            raise InputError(f"there is no draw {index}; they run from 0 to {len(self.drawn) - 1}")
        return self.drawn.draws(slice(index, index + 1 or None))[0]

    def changed(self, **fields: Any) -> Self:
        """`dataclasses.replace`, without building the whole draws."""
        return replace(self, **{"ensemble": self.drawn, **fields})

    @property
    def unwrapped(self) -> Self:
        """For drawing a direction as one line that runs on through north. Any other channel is itself."""
        drawn = self.drawn.unwrapped
        return self if drawn is self.drawn else self.changed(record=drawn.recording.channels[0], ensemble=drawn)

    def of_complete(self, values: ArrayLike) -> Self:
        """The result, with these settings, of one complete version of the record: the truth, for example."""
        samples = complete_samples(values, self.record.dt_s)
        if samples.shape != self.record.values.shape:
            raise InputError(f"the complete record needs {self.record.values.size} samples, not {samples.shape}")
        faults = tuple(flag for flag in self.record.flags if isinstance(flag.code, Fault))
        record = replace(self.record, values=samples, clip=None, flags=faults)
        alike = self.evaluation.settings.given  # with the segment and the wave band that were chosen
        return self.changed(record=record, ensemble=samples[None], model="none", shared=self.needed, **alike)

    @property
    def acceleration_record(self) -> Record:
        """The record as the description of motions that went through `acceleration`, for exporting them."""
        if not self.record.seismic:
            return self.record
        return replace(self.record, quantity="acceleration", units=SI_UNITS["acceleration"])

    @cached_property
    def needed(self) -> Correction:
        """The correction that the data call for, before the user's settings."""
        if self.record.acceleration_units is None:
            return Correction("off")
        return self.shared or corners.needed(self.drawn)

    @cached_property
    def steps(self) -> Processing:
        if not self.process or self.record.acceleration_units is None:
            return Processing(replace(self.record, window=None), Correction("off"))
        return Processing(self.record, corners.overruled(self.needed, self, self.record.dt_s))

    @cached_property
    def usable(self) -> limits.Usable:
        """The periods from `shortest_s` to `longest_s`, at which the response spectrum shows the ground."""
        return limits.usable(self.drawn, self.steps) if self.record.acceleration_units else limits.Usable()

    @cached_property
    def processing(self) -> str:
        """What is done to each draw, and to zero fill, before it is measured."""
        if self.record.is_direction:
            return "It is a direction, so it is completed on the circle, and its spectra are of the unwrapped angle."
        if self.record.ambient:
            divided = " Its spectra are divided by the instrument's response." if self.steps.divides_spectra else ""
            return f"Each draw loses its mean, and ambient noise is not filtered.{divided}"
        if self.record.acceleration_units is None:
            return (
                "Each draw loses its mean. Seismic measures need sound ground acceleration or velocity in known units."
            )
        return str(self.steps)

    def acceleration(self, values: Floats) -> Floats:
        """(..., time) values in the record's units, such as some draws, as processed ground acceleration."""
        if self.record.acceleration_units is None:
            record = self.record
            cause = f"unreliable. {record.faults[0]}" if record.faults else f"in {record.units}, not ground motion"
            if record.ambient:
                cause = f"ambient noise; {option('process', False)} takes its samples as ground motion all the same"
            raise InputError(f"{record.component} is {cause}")
        return self.steps.motion(values).acceleration

    @cached_property
    def usual_segment_s(self) -> float:
        """One that holds the record's variance and resolves its peak."""
        return segment_for(self.unwrapped.draw(0), self.record.dt_s)

    @cached_property
    def evaluation(self) -> Evaluation:
        record, band_hz = self.record, self.wave_band_hz
        if "waves" in self.more_measures and not (band_hz or record.is_direction):
            band_hz = wave_band_hz(self.draw(0), record.dt_s)
        if self.segment_s:
            segment_s = self.segment_s
        elif band_hz:
            segment_s = wave_segment_s(band_hz, record.values.size, record.dt_s)
        else:
            segment_s = segment_for_the_sensor(self.steps, self.usual_segment_s)
        settings = Measuring(**{**self.given, "segment_s": segment_s, "wave_band_hz": band_hz})
        return Evaluation(self.drawn, settings, [self.steps], self.usable, "channel")

    def apply(self, function: Callable[[Floats], object], acceleration: bool = False) -> Estimate:
        """The estimate of `function(draw)`, for draws (time,) as recorded or as processed ground acceleration."""
        return self.evaluation.applied(lambda draw: function(draw[0]), acceleration)

    @property
    def zero_filled(self) -> Floats:
        """(time,): the record with its gaps set to the observed mean."""
        return self.drawn.zero_filled.draws()[0]

    @cached_property
    def waveform(self) -> Band:
        """(time,) median and 95% band, which is the record itself where it was observed."""
        return self.drawn.waveform()

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Every measure and spectrum, by name."""
        return self.evaluation.named()

    @property
    def measures(self) -> dict[str, Estimate]:
        """Those of shape (draw,): for ground motion pga, pgv, pgd, arias, cav, d5_75 and d5_95."""
        return self.evaluation.singles()

    @property
    def psd(self) -> Estimate:
        """(draw, frequency) Welch PSD."""
        return self.evaluation.named(["psd"])["psd"]

    @property
    def fourier(self) -> Estimate:
        """(draw, frequency) Fourier amplitude in twelfth-octave bands: of acceleration, for a seismic record."""
        return self.evaluation.named(["fourier"])["fourier"]

    @property
    def response(self) -> Estimate | None:
        """(draw, damping, period) pseudo-acceleration, or None if the record is not ground motion."""
        return self.evaluation.named(["psa"]).get("psa")

    @property
    def sea_states(self) -> dict[str, Estimate]:
        """(draw, half hour) "hm0", "tp" and "tz", if waves were asked for and the record lasts 50 minutes or more."""
        found = self.evaluation.named(SEA_STATES.values())
        return {name: found[stored] for name, stored in SEA_STATES.items() if stored in found}

    @cached_property
    def epsd(self) -> EvolutionaryEstimate:
        """The evolutionary PSD, by the settings' `wavelet`."""
        return self.evaluation.evolutionary()

    @cached_property
    def verdict(self) -> Verdict:
        """What was lost and what was flagged, and how well each measure and period is known."""
        if self.method == "default" or not self.record.lost.any():
            return judge(self.evaluation)
        measured = self.card.get("measured")
        flag = Flag(Caution.OTHER_MODEL, measured) if measured else Flag(Caution.UNTESTED_MODEL)
        return judge(self.evaluation, [flag])
