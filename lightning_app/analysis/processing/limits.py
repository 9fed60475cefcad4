"""The periods and measures that show the ground, after the filter, the sensor, the noise and any tilt."""

from dataclasses import dataclass

import numpy as np

from lightning_app.analysis.ensemble import Ensemble
from lightning_app.analysis.processing.corners import excerpt
from lightning_app.analysis.processing.steps import USABLE_MARGIN, Processing
from lightning_app.numerics.ground_motion import noise
from lightning_app.numerics.ground_motion.intensity import ENERGY_MEASURES, MEASURES
from lightning_app.numerics.ground_motion.kinematics import Filtered, Ground
from lightning_app.numerics.ground_motion.response_spectra import PERIODS_S, response_spectrum
from lightning_app.numerics.spectra import fourier_amplitude
from lightning_app.records import Flag, Floats, Limit, Mask, Record
from lightning_app.records.record import SLOWEST_ACCELEROGRAM_DT_S

STILL_STRONG = 0.3  # of the largest Fourier amplitude: motion this strong at the band's edge goes on beyond it
LOW_RATE_HZ = 50.0  # below it, a recorder's own filter may take a near earthquake's peak
PEAK_AT_THE_EDGE = 0.7  # of the largest Fourier amplitude, past which it takes over about a sixth of the PGA
SLOW_CYCLE_SAMPLES = 20  # a stiffer oscillator mostly follows a displacement that a slow recorder does not show
TILT_SHARE = 0.15  # of a value, to which a tilt may add its own
SLOW_PERIOD_S, PGV_PERIOD_S = 0.5, 1.0  # from which surface waves matter, and at which PGV mostly lies
# The seconds at a record's end, and the share of an oscillator's peak that it must stay below there.
SETTLED_SOON, SETTLED_LATE = (15.0, 0.7), (5.0, 0.95)  # before the slower waves should have passed, and after
FEWEST_CYCLES = 4  # between the arrival and the end
NOISE_S = 15.0  # just before the event, since noise that strong is mostly an earlier event's fading coda
NOISE_SHARE = 0.5  # noise adds in quadrature, so this moves a value by about as much


@dataclass(frozen=True)
class Usable:
    """The periods at which spectra show the ground, and the flags that limit them or spoil some measures."""

    shortest_s: float = 0.0
    longest_s: float = np.inf
    flags: tuple[Flag, ...] = ()

    @property
    def excluded(self) -> tuple[str, ...]:
        """The names of the measures that are not usable."""
        return tuple(dict.fromkeys(name for flag in self.flags for name in flag.spoils))

    def at(self, periods_s: Floats) -> Mask:
        return (periods_s >= self.shortest_s) & (periods_s <= self.longest_s) & (self.longest_s > 0)

    def unflagged(self, frequency_hz: Floats) -> Mask:
        """Where no flag spoils a spectrum of the samples. A rate too low for an oscillator leaves it right."""
        longest_s = min((flag.longest_s for flag in self.flags), default=np.inf)
        return frequency_hz >= (1 / longest_s if longest_s else np.inf)

    def __and__(self, other: "Usable") -> "Usable":
        shortest_s, longest_s = max(self.shortest_s, other.shortest_s), min(self.longest_s, other.longest_s)
        return Usable(shortest_s, longest_s, tuple(dict.fromkeys(self.flags + other.flags)))


def usable(channel: Ensemble, processing: Processing) -> Usable:
    """An oscillator that is stiffer than all of the motion just follows it, so short periods seldom have a limit."""
    record, (low_hz, high_hz) = processing.record, processing.corners_hz
    draws, seen, arrival = excerpt(channel, 1)
    frequency_hz, amplitude = fourier_amplitude(draws[0], record.dt_s, 3)
    share = amplitude / (amplitude.max() or 1)
    if processing.correction.highpass_hz:  # with its trend, a short record loses all that is slower than itself
        low_hz = max(low_hz, 1 / (record.in_window().values.size * record.dt_s))
    cut_short = np.interp(high_hz / USABLE_MARGIN, frequency_hz, share) > STILL_STRONG
    shortest_s = USABLE_MARGIN / high_hz if cut_short else 0.0
    longest_s = 1 / (USABLE_MARGIN * low_hz) if low_hz else np.inf

    flags = [flag for flag in record.flags if isinstance(flag.code, Limit)]
    if record.seismic:
        flags += _of_the_sensor(record, frequency_hz, share)
    if record.seismic and processing.correction.highpass_hz and not record.source.corrected:
        flags += _of_a_tilt(processing, draws[0], seen, arrival, longest_s)
        flags += _of_the_noise(processing, draws[0], arrival, longest_s)
    if record.window and (record.window.ends_soon or record.window.stop == record.values.size):
        flags += _of_an_early_end(record, draws[0], seen, arrival or 0, longest_s)
    shortest_s = max([shortest_s, *(flag.shortest_s for flag in flags)])
    longest_s = min([longest_s, *(flag.longest_s for flag in flags)])
    return Usable(float(f"{shortest_s:.3g}"), float(f"{longest_s:.3g}"), tuple(flags))


def _of_the_sensor(record: Record, frequency_hz: Floats, share: Floats) -> list[Flag]:
    """`share` is the Fourier amplitude over its largest."""
    flags, rate_hz = [], 1 / record.dt_s
    if flat_above_hz := record.sensor.flat_above_hz:
        # Velocity and displacement lie mostly below such a sensor's band. The rest does if it shows much there.
        unseen = share[frequency_hz < flat_above_hz].max(initial=0) > STILL_STRONG
        flags.append(Flag(Limit.SENSITIVITY_ONLY, spoils=tuple(MEASURES) if unseen else ("pgv", "pgd")))
    if transient_hz := record.sensor.transient_below_hz:
        flags.append(Flag(Limit.SWUNG_AFTER_CLIPPING, spoils=("pgd",), longest_s=1 / transient_hz))
    may_be_cut = record.site.station and rate_hz < LOW_RATE_HZ and not record.source.corrected
    if record.dt_s > SLOWEST_ACCELEROGRAM_DT_S:
        shortest_s = SLOW_CYCLE_SAMPLES * record.dt_s
        flags.append(Flag(Limit.LOW_RATE, {"rate_hz": rate_hz}, spoils=tuple(MEASURES), shortest_s=shortest_s))
    elif may_be_cut and np.interp(rate_hz / 3, frequency_hz, share) > PEAK_AT_THE_EDGE:
        flags.append(Flag(Limit.LOW_RATE, {"rate_hz": rate_hz}, spoils=("pga", *ENERGY_MEASURES)))
    return flags


def _of_a_tilt(processing: Processing, values: Floats, seen: Mask, arrival: int | None, longest_s: float) -> list[Flag]:
    record = processing.record
    if record.quantity != "acceleration" or not (found := noise.baseline_step(values, seen, record.dt_s, arrival)):
        return []
    place, size = found
    step = size * (np.arange(values.size) >= place)
    fault, rest = (_filtered(processing, each - each.mean()) for each in (step, values - step))
    spoils, limit_s = _spoilt(fault, rest, record.dt_s, TILT_SHARE)
    if np.abs(fault.acceleration).sum() > TILT_SHARE * np.abs(rest.acceleration).sum():
        spoils += ("cav",)
    if (fault.acceleration**2).sum() > TILT_SHARE**2 * (rest.acceleration**2).sum():
        spoils = tuple(dict.fromkeys((*spoils, *ENERGY_MEASURES)))
    flag = Flag(Limit.BASELINE_STEP, {"step_m_s2": size}, spoils=spoils, longest_s=limit_s)
    return [flag] if spoils or limit_s < longest_s else []


def _of_the_noise(processing: Processing, values: Floats, arrival: int | None, longest_s: float) -> list[Flag]:
    """Where the noise before an event was too strong for it to set the corners."""
    window, dt_s = processing.record.window, processing.record.dt_s
    if processing.correction.basis != "default" or not (window and window.snr and arrival):
        return []
    if arrival * dt_s < noise.SHORTEST_NOISE_S:
        return []
    before = values[:arrival][-round(NOISE_S / dt_s) :]
    fault, rest = (_filtered(processing, each * noise.tapered(each.size, 0.05)) for each in (before, values))
    spoils, limit_s = _spoilt(fault, rest, dt_s, NOISE_SHARE)
    spoils = tuple(name for name in spoils if name != "pga")  # which the window's own ratio has vouched for
    flag = Flag(Limit.NOISY_LONG_PERIODS, spoils=spoils, longest_s=limit_s)
    return [flag] if spoils or limit_s < longest_s else []


def _of_an_early_end(record: Record, values: Floats, seen: Mask, arrival: int, longest_s: float) -> list[Flag]:
    """Long periods come last, with the surface waves, and may peak when the acceleration has long since faded."""
    shaking, dt_s = noise.detrended(values[arrival : np.flatnonzero(seen)[-1] + 1]), record.dt_s
    periods_s = np.array([period_s for period_s in PERIODS_S if period_s >= SLOW_PERIOD_S])
    last_s, most = SETTLED_SOON if record.window and record.window.ends_soon else SETTLED_LATE
    left_s, last_s = np.arange(shaking.size)[::-1] * dt_s, min(last_s, shaking.size * dt_s / 3)
    ending = shaking * np.interp(left_s / last_s, [0.9, 1.2], [1, 0])
    late, whole = response_spectrum(np.stack([ending, shaking]), dt_s, periods_s)
    unsettled = (late > most * whole) | (FEWEST_CYCLES * periods_s > shaking.size * dt_s)
    unsettled &= periods_s <= longest_s
    limit_s = max(period_s for period_s in PERIODS_S if period_s < periods_s[unsettled].min(initial=np.inf))
    spoils = ("pgd", "pgv") if limit_s < PGV_PERIOD_S else ("pgd",)
    flag = Flag(Limit.LONG_PERIODS_CUT, spoils=spoils, longest_s=limit_s)
    return [flag] if unsettled.any() else []


def _filtered(processing: Processing, acceleration: Floats) -> Ground:
    return Filtered(
        noise.detrended(acceleration), processing.record.dt_s, processing.correction.highpass_hz, processing.gain
    )


def _spoilt(fault: Ground, rest: Ground, dt_s: float, most: float) -> tuple[tuple[str, ...], float]:
    """The peaks in which a disturbance is over a share of the motion, and the longest period before it is."""
    forms = {"pga": "acceleration", "pgv": "velocity", "pgd": "displacement"}
    peaks = {name: [np.abs(getattr(each, form)).max() for each in (fault, rest)] for name, form in forms.items()}
    spoils = tuple(name for name, (wrong, right) in peaks.items() if wrong > most * right)
    wrong, right = (response_spectrum(each.acceleration, dt_s) for each in (fault, rest))
    best = int(np.argmax(right / (wrong + 1e-300)))
    over = best + np.flatnonzero((wrong > most * right)[best:])
    return spoils, np.inf if not over.size else PERIODS_S[over[0] - 1] if over[0] > best else 0.0
