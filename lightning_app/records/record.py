"""One channel of a regularly sampled record, and what is known of its damage."""

import hashlib
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from lightning_app.records.angles import Circle, circle_of
from lightning_app.records.arrays import Floats, Mask
from lightning_app.records.codes import Fault, Finding, Limit, Loss
from lightning_app.records.errors import InputError, option
from lightning_app.records.facts import Event, Sensor, Site, Source, Window
from lightning_app.records.flags import Flag, sentence
from lightning_app.records.metadata import MetadataField
from lightning_app.records.response import Response

Quantity = Literal["acceleration", "velocity", "displacement", "unknown"]

MAX_SAMPLES = 20_000_000  # over a day at 200 Hz
MAX_VALUES = 400_000_000  # of one channel's draws in memory, which is 3.2 GB
SLOWEST_ACCELEROGRAM_DT_S = 0.1
SI_UNITS = {"acceleration": "m/s2", "velocity": "m/s", "displacement": "m"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Described:
    """What is known of a channel, and what reading noticed about it."""

    event: Event = field(default_factory=Event)
    site: Site = field(default_factory=Site)
    sensor: Sensor = field(default_factory=Sensor)
    source: Source = field(default_factory=Source)
    flags: tuple[Flag, ...] = ()

    def flagged(self, *flags: Flag) -> Self:
        return replace(self, flags=tuple(dict.fromkeys((*self.flags, *flags)))) if flags else self

    @property
    def description(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Described.__dataclass_fields__}


@dataclass(frozen=True, eq=False)
class Record(Described):
    """A channel on its full time grid.

    Attributes:
        values: (time,) samples, NaN where missing. Clipped samples keep the value that was recorded.
        dt_s: The time step.
        clip: The clipping levels (low, high), or rails. A sample at or past one is known only to lie beyond it.
            A side that is not clipped is infinite.
        units: "m/s2", "m/s" or "m" once converted to SI; otherwise "counts", "unknown" or the user's own label.
        quantity: What the sensor measures, which may be known even where the units are not.
        name: The record that the channel belongs to.
        component: The channel's name within the record.
        start_time: The time of the first sample, in UTC.
        floor: The least value that the quantity can take, such as 0 for a wind's speed.
        clip_slope_per_s: How fast both rails rise from `clip` at the first sample, as after clipping and then
            detrending. `rails` gives them at every sample.
        window: Where its event lies, once a reconstruction has found that.
        unwrapped_from: The circle of a direction that has been made to run on through north, as an ordinary series.
        metadata: The event, site, sensor and source as one flat mapping. One that is given sets them.
    """

    values: Floats
    dt_s: float
    clip: tuple[float, float] | None = None
    units: str = "unknown"
    quantity: Quantity = "unknown"
    name: str = "record"
    component: str = "channel"
    start_time: datetime | None = None
    _: KW_ONLY
    floor: float | None = None
    clip_slope_per_s: float = 0.0
    window: Window | None = None
    unwrapped_from: Circle | None = None
    metadata: MetadataField = MetadataField()  # noqa: RUF009 (a descriptor)

    def __post_init__(self) -> None:
        if self.values.ndim != 1 or not self.values.size:
            raise InputError(f"a record is one row of samples, not an array of shape {self.values.shape}")
        if self.values.size > MAX_SAMPLES:
            raise InputError(
                f"{self.values.size:,} samples are over the limit of {MAX_SAMPLES:,} per channel; "
                f"choose a part with {option('start')} and {option('end')}"
            )
        if not 0 < self.dt_s < np.inf:
            raise InputError(f"the time step must be a positive number of seconds, not {self.dt_s}")
        if np.isinf(self.values).any():
            raise InputError(f"sample {np.isinf(self.values).argmax()} is infinite; mark lost samples as NaN")
        if self.clip is not None and not self.clip[0] < self.clip[1]:
            raise InputError(f"the low rail must be below the high one, not {self.clip[0]:g} and {self.clip[1]:g}")

    @property
    def findings(self) -> tuple[str, ...]:
        """What reading found, one sentence each."""
        return tuple(sentence(flag) for flag in self.flags if isinstance(flag.code, Loss | Finding))

    @property
    def faults(self) -> tuple[str, ...]:
        """Why the channel cannot be trusted, however its gaps are filled; one sentence each."""
        return tuple(sentence(flag) for flag in self.flags if isinstance(flag.code, Fault))

    @property
    def response(self) -> Response | None:
        return self.sensor.response

    @cached_property
    def circle(self) -> Circle | None:
        """The values that it takes if it is a direction, such as a wind's; None for any other channel."""
        is_linear = self.quantity != "unknown" or self.clip or self.unwrapped_from
        return None if is_linear else circle_of(self.values, self.units, self.component)

    @property
    def is_direction(self) -> bool:
        return bool(self.circle or self.unwrapped_from)

    @property
    def ambient(self) -> bool:
        """Whether a reconstruction has found it to be a seismic sensor's steady noise."""
        return any(flag.code is Limit.AMBIENT_NOISE for flag in self.flags)

    @property
    def seismic(self) -> bool:
        """Whether it shows shaking, as acceleration or velocity in SI units, and so has intensity measures."""
        in_si = self.quantity in ("acceleration", "velocity") and self.units == SI_UNITS[self.quantity]
        return in_si and not (self.faults or self.ambient)

    @property
    def acceleration_units(self) -> str | None:
        """None if it cannot be ground motion. One that states no units may be, unless it is sampled too slowly."""
        unstated = self.units == "unknown" and self.quantity in ("acceleration", "unknown")
        if self.seismic:
            return SI_UNITS["acceleration"]
        ruled_out = self.faults or self.ambient or self.dt_s > SLOWEST_ACCELEROGRAM_DT_S or self.is_direction
        return self.units if unstated and not ruled_out else None

    @property
    def time_s(self) -> Floats:
        return np.arange(self.values.size, dtype=float) * self.dt_s

    @property
    def missing(self) -> Mask:
        return np.isnan(self.values)

    @property
    def rails(self) -> tuple[Floats, Floats]:
        """The low and the high rail at each sample, (time,) each and infinite where there is none."""
        low, high = self.clip or (-np.inf, np.inf)
        rise = self.clip_slope_per_s * self.time_s if self.clip_slope_per_s else 0.0
        return np.broadcast_to(low + rise, self.values.shape), np.broadcast_to(high + rise, self.values.shape)

    @property
    def clipped(self) -> Mask:
        low, high = self.rails
        return (self.values <= low) | (self.values >= high)

    @property
    def lost(self) -> Mask:
        """Every sample that a reconstruction must fill."""
        return self.missing | self.clipped

    def part(self, start: int, stop: int) -> "Record":
        """The samples from `start` up to `stop`, with the rails and the start time that they have."""
        low, high = self.rails
        return replace(
            self,
            values=self.values[start:stop],
            clip=self.clip and (float(low[start]), float(high[start])),
            start_time=self.start_time and self.start_time + timedelta(seconds=start * self.dt_s),
            window=None,
        )

    def in_window(self) -> "Record":
        """The part that holds its event."""
        if not (window := self.window):
            return self
        inside = window._replace(start=0, stop=window.stop - window.start, noise=(0, 0))
        return replace(self.part(window.start, window.stop), window=inside)

    def padded(self, before: int, after: int) -> "Record":
        """With so many missing samples at its ends."""
        sooner_s = before * self.dt_s
        return replace(
            self,
            values=np.pad(self.values, (before, after), constant_values=np.nan),
            clip=self.clip and tuple(rail - self.clip_slope_per_s * sooner_s for rail in self.clip),  # type: ignore[arg-type]
            start_time=self.start_time and self.start_time - timedelta(seconds=sooner_s),
        )

    @cached_property
    def fingerprint(self) -> int:
        """A hash of the observed samples and their places."""
        canonical = np.where(self.lost, np.inf, self.values + 0.0)  # NaNs and zeros have several bit patterns
        return int.from_bytes(hashlib.sha256(canonical.astype("<f8").tobytes()).digest()[:8])

    def rng(self, seed: int, *stream: int) -> np.random.Generator:
        """Randomness that depends on the seed, the data and the stream (a draw's index), and on nothing else."""
        return np.random.default_rng(np.random.SeedSequence([seed, self.fingerprint], spawn_key=stream))
