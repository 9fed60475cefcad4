"""The suites: which complete records each takes, which part of them, and how it damages them."""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

from lightning_app import InputError, Recording, read
from lightning_app.numerics.patterns import PATTERNS, lose
from lightning_app.records import Floats, Mask
from lightning_app.records.grouping import recordings
from lightning_app.records.orientation import horizontals

MOTION_HZ = 50  # records at this rate or more count as accelerograms; in slower ones, a second stands for 50 samples
SHORTEST_S, LEAD_S, HOLE_S = 10, 5, 2  # of a record, of a window before the strong phase, and of a hole
PACKET_S = (1, 3)  # as long as a compressed miniSEED packet lasts in shaking
STRONG_FROM = 0.05  # of the energy
# The shares of the energy between which the middle of a hole lies, or the edge of a lost start or end.
PLACES = {"hole": (0.2, 0.8), "onset": (0.002, 0.05), "late": (0.05, 0.4), "early": (0.7, 0.95)}
SCENARIO = re.compile(r"(random|gaps|packets|clip)(\d\d)|(hole)(1?)|(onset|late|early)()")


def is_motion(dt_s: float) -> bool:
    return round(1 / dt_s, 3) >= MOTION_HZ


def _motion(recording: Recording) -> bool:
    return is_motion(recording.dt_s)


def _slow(recording: Recording) -> bool:
    return not _motion(recording)


def _triad(recording: Recording) -> bool:
    return len(recording) == 3 and _motion(recording)


def _array(recording: Recording) -> bool:
    return len(recording) > 1 and (_slow(recording) or not horizontals(recording.channels))


def _site(recording: Recording) -> bool:
    return _array(recording) and _motion(recording)


@dataclass(frozen=True)
class Suite:
    """Records of one kind, and the scenarios of their damage.

    Attributes:
        subfolder: Its records are those in a subfolder of this name, or else in the whole folder, that it `suits`.
        window_s: How much of a record it takes, from just before the strong phase.
        top_hz: Faster records are resampled to this rate.
        masks: How many times each record is damaged in each scenario.
        joint: Whether it takes all channels, or only the first.
    """

    subfolder: str
    suits: Callable[[Recording], bool]
    scenarios: str
    window_s: float = 25
    top_hz: float = MOTION_HZ
    masks: int = 2
    joint: bool = False


SUITES = {
    "paper": Suite("quake", _motion, "random10 random30 random50 random70 gaps10 gaps30 gaps70"),
    "native": Suite("quake", _motion, "random30 random70 gaps30 hole clip50", top_hz=np.inf),
    "other": Suite("other", _slow, "random50 gaps30", window_s=80),
    "whole": Suite("whole", _motion, "random50 packets20 onset late early clip25", np.inf, top_hz=100, masks=1),
    "stations": Suite("stations", _triad, "hole1 hole packets30 random50 clip50", joint=True),
    "arrays": Suite("arrays", _array, "hole1 packets30 random50", masks=4, joint=True),
    "sites": Suite("sites", _site, "hole1 packets20", window_s=60, masks=4, joint=True),
    "long": Suite("whole", _motion, "hole packets20 clip50", np.inf, top_hz=100),
    "peaks": Suite("quake", _motion, "hole clip50 clip20", masks=1),
}


@dataclass(frozen=True, eq=False)
class Case:
    """A damaged record. `truth` and `lost` are (channel, time), and `clip` is as in a `Record`."""

    name: str
    suite: str
    dt_s: float
    truth: Floats
    lost: Mask
    clip: tuple[float, float] | None

    @property
    def damaged(self) -> Floats:
        return self.truth.clip(*self.clip) if self.clip else np.where(self.lost, np.nan, self.truth)


@cache
def complete_recordings(folder: Path) -> list[Recording]:
    """Those in the folder that have no damage of their own."""
    found = recordings(read(folder))
    kept = [each for each in found if not any(record.lost.any() or record.faults for record in each)]
    kept = [each for each in kept if _values(each).shape[1] >= SHORTEST_S * _second(each.dt_s)]
    if len(kept) < len(found):
        warnings.warn(f"{len(found) - len(kept)} of {len(found)} recordings are damaged or too short", stacklevel=1)
    return kept


def cases(folder: Path, suite: str, scenario: str, masks: int | None = None, every: int = 1) -> Iterator[Case]:
    """Every `every`th record of the suite, damaged. The damage depends only on the record's name and the scenario."""
    if suite not in SUITES or not (named := SCENARIO.fullmatch(scenario)):
        raise InputError(f"there is no scenario {suite}/{scenario}; benchmarks/README.md lists them")
    kind, number = (part for part in named.groups() if part is not None)
    rules = SUITES[suite]
    source = folder / rules.subfolder if (folder / rules.subfolder).is_dir() else folder
    for recording in [each for each in complete_recordings(source) if rules.suits(each)][::every]:
        truth, dt_s = _window(recording, rules)
        for mask in range(1 if kind == "clip" else masks or rules.masks):
            rng = np.random.default_rng([mask, *f"{recording.name}/{scenario}".encode()])
            lost, clip = _damage(truth, _second(dt_s), kind, int(number or 0), rng)
            if lost.any():
                yield Case(recording.name, suite, dt_s, truth, lost, clip)


def _second(dt_s: float) -> int:
    return max(round(1 / dt_s), MOTION_HZ)


def _values(recording: Recording) -> Floats:
    """(channel, time) where all overlap, with the horizontals first if they are known."""
    rows = [record.values[part] for record, part in zip(recording, recording.overlap, strict=True)]
    first = horizontals(recording.channels) or ()
    return np.array([rows[index] for index in dict.fromkeys([*first, *range(len(rows))])])


def _window(recording: Recording, suite: Suite) -> tuple[Floats, float]:
    values, dt_s = _values(recording)[: None if suite.joint else 1], recording.dt_s
    if _motion(recording):
        values = values - values.mean(axis=1, keepdims=True)
    if dt_s < 1 / suite.top_hz:
        ratio = Fraction(dt_s * suite.top_hz).limit_denominator(1000)
        values, dt_s = signal.resample_poly(values, *ratio.as_integer_ratio(), axis=1), 1 / suite.top_hz
    length = int(min(suite.window_s * _second(dt_s), values.shape[1]))
    wanted = _sample_with(STRONG_FROM, values) - LEAD_S * _second(dt_s) if _motion(recording) else 0
    start = np.clip(wanted, 0, values.shape[1] - length)
    return values[:, start : start + length], dt_s


def _sample_with(share: float, values: Floats) -> int:
    """The sample by which this share of all channels' energy has passed."""
    energy = ((values - values.mean(axis=1, keepdims=True)) ** 2).sum(axis=0).cumsum()
    return int(np.argmax(energy >= share * energy[-1]))


def _damage(
    truth: Floats, second: int, kind: str, number: int, rng: np.random.Generator
) -> tuple[Mask, tuple[float, float] | None]:
    """What is lost, and the clipping levels."""
    (channels, samples), share = truth.shape, number / 100
    if kind == "clip":  # at one level for all channels, as in one digitiser
        level = share * float(np.abs(truth).max())
        return np.abs(truth) >= level, (-level, level)
    if kind in PATTERNS:
        return np.array([lose(samples, kind, share, rng) for _ in truth]), None
    if kind == "packets":
        return np.array([_lost_packets(samples, second, share, rng) for _ in truth]), None
    place, lost = _sample_with(rng.uniform(*PLACES[kind]), truth), np.zeros(truth.shape, bool)
    start = max(1, place - HOLE_S * second // 2)
    times = {"late": slice(place), "early": slice(place, None)}.get(kind, slice(start, start + HOLE_S * second))
    one_channel = rng.integers(2 if channels == 3 else channels)  # of three, a horizontal
    lost[one_channel if number else slice(None), times] = True
    return lost, None


def _lost_packets(samples: int, second: int, share: float, rng: np.random.Generator) -> Mask:
    lengths = np.rint(second * rng.uniform(*PACKET_S, samples // second + 2)).astype(int)
    packet = np.repeat(np.arange(lengths.size), lengths)[rng.integers(lengths.min()) :][:samples]
    count = packet[-1] + 1
    return np.isin(packet, rng.choice(count, max(1, round(share * count)), replace=False))
