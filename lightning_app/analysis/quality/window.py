"""The event's own window in a recording, and whether the recording shows the event at all.

Travel times say where to look, and the record says the rest. Times count from the origin. Levels are root mean
squares of band-passed acceleration, as shares of the event's largest. benchmarks/cuts.py tests the limits on cut ends.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lightning_app.numerics.ground_motion import noise
from lightning_app.numerics.ground_motion.arrivals import BAND_HZ, Arrivals, block_power, expected_arrivals
from lightning_app.numerics.ground_motion.intensity import ENERGY_MEASURES, MEASURES
from lightning_app.records import Fault, Flag, Floats, Limit, Record, Recording, Window, spans
from lightning_app.records.facts import ASSUMED_DEPTH_KM, hypocentral_distance_km
from lightning_app.records.record import SLOWEST_ACCELEROGRAM_DT_S

BLOCK_S = 0.5
FARTHEST_KM = 2000.0  # beyond it, the crust's travel times are a minute wrong
ASSUMED_MAGNITUDE = 6.0
DEPTHS_KM = np.arange(ASSUMED_DEPTH_KM, 700, 5)  # that are tried where none is given
EARLY_S, EARLY_SHARE = 3.0, 0.1  # how much before its time a P wave may come; the second of that time
CENTROID_SHARE = 0.3  # of a long rupture's extra time, by which a catalogue's centroid follows its start
BEFORE_S, AFTER_S = 130.0, 600.0  # of the record round the shaking that is looked at
NOISE_S = (10.0, 30.0)  # the quieter counts: a foreshock may have died away, or the noise swell by chance
SHORTEST_NOISE_S = 2.0
STEADY = 1.25  # of the power, from one stretch of noise to the next; a coda falls by more
LEAD_S, FADE_S = 5.0, 2.0  # of the window before the arrival, and of its fading at either end
SHORTEST_S, SHORTEST_IN_NOISE_S = 40.0, 20.0  # after the arrival; the first leaves room for the longest oscillator
LONGEST_CODA_S, LONGEST_CODA_DURATIONS = 60.0, 6
CODA, CODA_OVER_NOISE = 0.005, 1.5  # levels at which the shaking has ended
RISE = 3.0  # of the level, that marks an arrival; a coda swells less by chance
LEAST_SNR, LEAST_CHANNEL_SNR = 2.5, 2.0  # noise alone gives up to 1.6, and at these it adds a tenth to a peak
NOISE_SHARE = 0.15  # of the window's energy, past which the measures of energy are the noise's too
TAIL_SHARE = 0.05  # past which those that lean on the weak tail are
NOTABLE = 0.1  # a level that holds about 1% of the energy
LOUD = 0.25  # one past which a cut takes over about 5% of it
STILL_LOUD = 0.4  # one that no coda keeps up for three times the expected duration
NEAR_THE_PEAK = 0.6  # one from which the motion may well exceed its peak
LESSER = 0.5
AUDIBLE = 0.03
QUIET_START = 0.2
SHORTEST_ENDING_S, ENDING_SHARE = 1.0, 0.2  # the second of the time for which the ground has shaken
PEAK_PASSED = 0.6  # of the expected duration, by which the peak has nearly always come
DRAWN_S = (10.0, 60.0)  # the least and the most of a lost end that is drawn
LONGEST_UNTIMED_S = 1800.0


def with_window(recording: Recording) -> Recording:
    """With each channel's window and flags. Lost starts and ends that matter are added as missing samples."""
    sound = [record for record in recording if _is_open(record)]
    if not sound:
        return recording
    expected = _expected(recording, sound)
    if expected:
        shaking = _Shaking(replace(recording, channels=tuple(sound)), expected)
        screened = {record: shaking.screened(index) for index, record in enumerate(sound)}
    else:
        screened = {record: record.flagged(*_by_itself(record)) for record in sound}
    return replace(recording, channels=tuple(screened.get(record, record) for record in recording))


def _is_open(record: Record) -> bool:
    is_accelerogram = record.seismic and record.dt_s <= SLOWEST_ACCELEROGRAM_DT_S
    return is_accelerogram and not (record.source.as_chosen or record.window or record.missing.all())


def _expected(recording: Recording, sound: list[Record]) -> Arrivals | None:
    """None where they are not known, or the record's clock cannot be trusted."""
    event, first = recording.event, sound[0]
    distance_km = hypocentral_distance_km(event, recording.site)
    dated = all(record.start_time and not record.source.corrected for record in sound)
    if not (event.origin_time and first.start_time and dated) or distance_km is None or distance_km > FARTHEST_KM:
        return None
    start_s = (first.start_time - event.origin_time).total_seconds()
    in_header = first.source.event_in_header or not first.source.raw
    rounded_s = 60 if in_header and not (event.origin_time.second or event.origin_time.microsecond) else 0
    depth_km = event.depth_km
    if depth_km is None:
        depth_km = ASSUMED_DEPTH_KM if rounded_s else _likeliest_depth_km(recording, start_s + _onset_s(first))
    expected = _from_depth(recording, depth_km)
    slack_s = _slack_s(expected)
    if not in_header or (first.source.raw and not rounded_s and start_s > expected.p_s - slack_s):
        return expected
    # A header's origin may be cut to the minute, or its recorder have had no clock. So the record must bear it out.
    late_s = start_s + _onset_s(first) - expected.p_s
    if not -slack_s <= late_s <= expected.s_s - expected.p_s + slack_s + rounded_s:
        return None
    return expected.later(float(np.clip(late_s, 0, rounded_s)))


def _from_depth(recording: Recording, depth_km: float) -> Arrivals:
    event = replace(recording.event, depth_km=depth_km)
    magnitude = ASSUMED_MAGNITUDE if event.magnitude is None else event.magnitude
    return expected_arrivals(magnitude, hypocentral_distance_km(event, recording.site) or 0.0, depth_km)


def _likeliest_depth_km(recording: Recording, onset_s: float) -> float:
    """The least that explains the first arrival. Were a deep event taken as shallow, its S wave would be cut off."""
    tried = ((float(depth_km), _from_depth(recording, depth_km)) for depth_km in DEPTHS_KM)
    return next((depth_km for depth_km, each in tried if onset_s <= each.p_s + EARLY_S), ASSUMED_DEPTH_KM)


def _onset_s(record: Record) -> float:
    """From the first sample to the first arrival; NaN if no noise comes before it."""
    onset_s = noise.onset(np.nan_to_num(record.values - np.nanmedian(record.values))) * record.dt_s
    return onset_s if onset_s >= SHORTEST_NOISE_S else np.nan


def _slack_s(expected: Arrivals) -> float:
    return EARLY_S + EARLY_SHARE * expected.p_s


def _by_itself(record: Record) -> list[Flag]:
    """What a channel shows with no times to go by."""
    block = round(BLOCK_S / record.dt_s)
    if not 20 * block <= record.values.size <= LONGEST_UNTIMED_S / record.dt_s or record.missing[-1]:
        return []
    power = block_power(record.values, record.dt_s, block, record.quantity == "velocity")
    level = _level(power, 2 * SHORTEST_ENDING_S)
    if not (level := level[level > 0]).size:
        return []
    contrast = float(level.max() / np.quantile(level, 0.1))
    if record.event.is_known and not record.source.corrected and contrast < LEAST_CHANNEL_SNR:
        return [Flag(Fault.NO_SIGNAL, {"snr": contrast})]
    # One large swing at the end of a long shaking is no sign that it still grows.
    loud = level > QUIET_START * level.max()
    ending_s = max(SHORTEST_ENDING_S, ENDING_SHARE * BLOCK_S * loud.sum())

    def is_cut_in_the_peak(power: Floats, level: Floats) -> bool:
        ending = float(np.sqrt(_mean(power[-round(ending_s / BLOCK_S) :])))
        return min(level[-1] / level.max(), ending / _most(_level(power, ending_s))) > NEAR_THE_PEAK

    if not loud[0] and is_cut_in_the_peak(power, level):
        return [Flag(Limit.ENDS_GROWING, spoils=tuple(MEASURES), longest_s=0.0)]
    # Only a raw download, since a film recorder was set off by the strong motion itself.
    if record.source.raw and not loud[-1] and is_cut_in_the_peak(power[::-1], level[::-1]):
        return [Flag(Limit.STARTS_FADING, spoils=tuple(MEASURES), longest_s=0.0)]
    return []


def _level(power: Floats, over_s: float) -> Floats:
    """The running root mean square; NaN where nothing was seen."""
    seen, blocks = ~np.isnan(power), max(1, round(over_s / BLOCK_S))
    total, count = (
        ndimage.convolve1d(each, np.ones(blocks), mode="constant") for each in (np.nan_to_num(power), seen * 1.0)
    )
    return np.sqrt(np.where(seen, total / count.clip(1), np.nan))


def _mean(values: Floats) -> Floats:
    """Over the first axis, of what is known."""
    count = (~np.isnan(values)).sum(axis=0)
    return np.where(count, np.nansum(values, axis=0) / np.maximum(count, 1), np.nan)


def _most(values: Floats) -> float:
    return float(np.fmax.reduce(values, initial=0.0))


class _Later(NamedTuple):
    """Another earthquake, after the event."""

    start_s: float
    peak_s: float
    size: float


class _Shaking:
    """The power of one instrument's channels in blocks of time round the event."""

    def __init__(self, recording: Recording, expected: Arrivals) -> None:
        assert recording.start_time and recording.event.origin_time
        self.recording, self.expected = recording, expected
        self.zero_s = (recording.start_time - recording.event.origin_time).total_seconds()
        self.block, dt_s = round(BLOCK_S / recording.dt_s), recording.dt_s
        ends_s = np.array([expected.p_s - BEFORE_S, expected.end_s + AFTER_S])
        first, last = np.round((ends_s - self.zero_s) / dt_s).astype(int).clip(0, recording.samples)
        self.part = slice(first, last)
        self.powers = self._powers(BAND_HZ)
        self.power = _mean(self.powers)
        self.time_s = self.zero_s + (first + self.block * np.arange(self.power.size)) * dt_s
        self.smoothing_s = float(np.clip(expected.duration_s / 4, 1.5, 8))
        self.level = _level(self.power, self.smoothing_s)
        # Until then all motion counts as the event's, since durations scatter by about half and ruptures may pause.
        self.direct_s = expected.s_s + max(1.5 * expected.duration_s, expected.longest_s) + EARLY_S
        self.soon_s = expected.s_s + max(3 * expected.duration_s, expected.longest_s)
        self.direct = self._between(self.arrival_s, self.direct_s)
        self.peak = _most(self.level[self.direct])

    def screened(self, index: int) -> Record:
        record, place = self.recording.channels[index], self.recording.places[index]
        zero_s = self.zero_s + place.start * record.dt_s
        seen = np.flatnonzero(~record.missing)
        start_s, end_s = zero_s + seen[0] * record.dt_s, zero_s + (seen[-1] + 1) * record.dt_s
        snr = self._snr(self.powers[index])
        if fault := self._cut_fault(start_s, end_s) or self._earlier_fault() or self._signal_fault(snr):
            return record.flagged(fault)

        flags = [*self._on_later_events(), *self.on_noise]
        from_s, to_s = self.arrival_s - LEAD_S, self.stop_s
        padded_from_s, padded_to_s = start_s, end_s
        if start_s > self.expected.p_s and self._level_of(start_s, start_s + 1) > AUDIBLE:
            from_s = padded_from_s = self.expected.p_s - FADE_S
            flags.append(Flag(Limit.STARTS_LATE, {"late_s": start_s - self.expected.p_s}))
        if end_s < to_s + BLOCK_S and self._loses_coda(end_s, record):
            to_s = padded_to_s = end_s + float(np.clip(self.expected.duration_s, *DRAWN_S))
            flags.append(Flag(Limit.ENDS_EARLY, {"end_s": end_s}))
        before = max(0, round((zero_s - padded_from_s) / record.dt_s))
        record = record.padded(before, max(0, round((padded_to_s - zero_s) / record.dt_s) - record.values.size))

        def sample(time_s: float) -> int:
            return int(np.clip(before + round((time_s - zero_s) / record.dt_s), 0, record.values.size))

        start, stop, fade = sample(from_s), sample(to_s), round(FADE_S / record.dt_s)
        fades = (fade * (start > 0), fade * (stop < record.values.size or padded_to_s > end_s))
        quiet = sample(self.quiet_from_s), sample(self.arrival_s)
        ends_soon = end_s < min(self.soon_s, self.stop_s) or padded_to_s > end_s
        return replace(record, window=Window(start, stop, fades, quiet, snr, bool(ends_soon))).flagged(*flags)

    def _powers(self, band_hz: tuple[float, float]) -> Floats:
        """(channel, block)"""
        recording, rows = self.recording, []
        for record, place in zip(recording, recording.places, strict=True):
            values = np.pad(record.values, (place.start, recording.samples - place.stop), constant_values=np.nan)
            rows.append(block_power(values[self.part], record.dt_s, self.block, record.quantity == "velocity", band_hz))
        return np.array(rows)

    def _between(self, from_s: float, to_s: float) -> slice:
        """The blocks that lie mostly between two times."""
        return slice(*np.searchsorted(self.time_s + BLOCK_S / 2, [from_s, to_s]))

    def _level_of(self, from_s: float, to_s: float) -> float:
        """Of the event alone, as a share of its peak."""
        power = float(_mean(self.power[self._between(from_s, to_s)])) - np.nan_to_num(self._noise(self.power))
        return float(np.sqrt(np.maximum(power, 0)) / self.peak) if self.peak else np.inf

    @cached_property
    def arrival_s(self) -> float:
        """When the P wave is due, or the first rise if that comes sooner."""
        p_s = self.expected.p_s
        soonest_s = p_s - _slack_s(self.expected)
        # Strong shaking sooner still means that the origin is a long rupture's centroid. Weak shaking is a foreshock.
        broke_s = soonest_s - CENTROID_SHARE * max(self.expected.longest_s - self.expected.duration_s, 0)
        sooner, due = (self.power[self._between(*span)] for span in ((broke_s, soonest_s), (p_s, self.direct_s)))
        soonest_s = broke_s if _most(sooner) > NOTABLE**2 * _most(due) else soonest_s
        before, near = self.power[self._between(soonest_s - NOISE_S[0], soonest_s)], self._between(soonest_s, p_s)
        usual = np.nanmedian(before) if (before >= 0).any() else np.fmin.reduce(self.power[near], initial=np.inf)
        return float(min([p_s, *self.time_s[near][self.power[near] > RISE**2 * usual]]))

    def _noise(self, power: Floats) -> float:
        """The mean square before the arrival, or else at the end if it is steady there; NaN for neither."""
        stretches = [
            power[self._between(self.arrival_s - length_s, self.arrival_s - BLOCK_S / 2)] for length_s in NOISE_S
        ]
        enough = [each for each in stretches if (each >= 0).sum() * BLOCK_S >= SHORTEST_NOISE_S]
        if enough:
            return min(float(_mean(each)) for each in enough)
        tail, blocks = power[(self.time_s > self.soon_s) & (power >= 0)], round(NOISE_S[0] / BLOCK_S)
        if tail.size < 2 * blocks:
            return np.nan
        halves = tail[-2 * blocks :].reshape(2, blocks).mean(axis=1)
        return float(halves.mean()) if halves.max() < STEADY * halves.min() else np.nan

    @cached_property
    def quiet_from_s(self) -> float:
        """The start of the noise: after any earlier earthquake."""
        earlier = self._between(-np.inf, self.arrival_s - NOISE_S[0])
        loud_s = self.time_s[earlier][self.level[earlier] > RISE**2 * np.sqrt(self._noise(self.power))]
        return float(loud_s[-1]) + BLOCK_S if loud_s.size else self.expected.p_s - BEFORE_S

    def _snr(self, power: Floats) -> float | None:
        """None with no noise to compare, or if a gap may have taken the signal."""
        noise_power, strong = self._noise(power), power[self._between(self.expected.s_s, self.expected.end_s)]
        snr = _most(_level(power, self.smoothing_s)[self.direct]) / np.sqrt(noise_power) if noise_power > 0 else None
        return None if snr is None or (snr < LEAST_SNR and 2 * np.isnan(strong).sum() > strong.size) else float(snr)

    def _cut_fault(self, start_s: float, end_s: float) -> Flag | None:
        expected = self.expected
        if end_s < expected.s_s + PEAK_PASSED * expected.duration_s:
            return Flag(Fault.ENDS_BEFORE_PEAK, {"end_s": end_s, "s_wave_s": expected.s_s})
        in_the_p_waves = start_s < (expected.p_s + expected.s_s) / 2
        starts_strong = not in_the_p_waves and self._level_of(start_s, start_s + 1) > NEAR_THE_PEAK
        if starts_strong or start_s > min(expected.s_s + _slack_s(expected), expected.end_s):
            return Flag(Fault.STARTS_AFTER_PEAK, {"start_s": start_s, "s_wave_s": expected.s_s})
        still_breaking = end_s < expected.s_s + PEAK_PASSED * expected.longest_s
        still_strong = self._level_of(end_s - self.smoothing_s, end_s) > (NOTABLE if still_breaking else NEAR_THE_PEAK)
        if still_strong and end_s < min(self.direct_s + expected.duration_s, self.stop_s + BLOCK_S):
            return Flag(Fault.ENDS_BEFORE_PEAK, {"end_s": end_s, "s_wave_s": expected.s_s})
        return None

    def _earlier_fault(self) -> Flag | None:
        """A burst just before the P wave is due: a foreshock, or the event itself if its origin time is wrong."""
        from_s = self.arrival_s - LEAD_S
        before = self.power[self._between(self.arrival_s - NOISE_S[1], self.arrival_s)]
        if not (before >= 0).any():
            return None
        risen = self.power[self._between(from_s, self.arrival_s)] > RISE**2 * np.nanmedian(before)
        # What has been under way for so long is no P wave that came a little early.
        due_s = self.expected.p_s if risen.sum() * BLOCK_S > LEAD_S / 2 else self.arrival_s
        # Unsmoothed, since one jolt can set the PGA.
        burst, peak = (_most(self.power[self._between(*span)]) for span in ((from_s, due_s), (due_s, self.direct_s)))
        if risen.any() and burst > NEAR_THE_PEAK**2 * peak > 0:
            return Flag(Fault.EARLIER_SHAKING, {"size": float(np.sqrt(burst / peak))})
        return None

    def _signal_fault(self, own_snr: float | None) -> Flag | None:
        for snr, least in ((self._snr(self.power), LEAST_SNR), (own_snr, LEAST_CHANNEL_SNR)):
            if snr is not None and snr < least:
                return Flag(Fault.NO_SIGNAL, {"snr": snr})
        if np.isnan(self._noise(self.power)) and (self.level > 0).sum() * BLOCK_S > self.direct_s - self.arrival_s:
            contrast = self.peak / float(np.quantile(self.level[self.level > 0], 0.1))
            return Flag(Fault.NO_SIGNAL, {"snr": contrast}) if contrast < LEAST_CHANNEL_SNR else None
        return None

    def _loses_coda(self, end_s: float, record: Record) -> bool:
        level = self._level_of(end_s - self.smoothing_s, end_s)
        if end_s < self.direct_s:
            return level > AUDIBLE
        # A provider who names the event has chosen where its record ends.
        return level > NOTABLE if end_s < self.soon_s else level > STILL_LOUD and not record.source.event_in_header

    @cached_property
    def later(self) -> list[_Later]:
        """The earthquakes that rise out of the coda, and are not negligible beside the event."""
        if not self.peak:
            return []
        first = self.direct.start + int(np.nanargmax(self.level[self.direct]))
        level, time_s = self.level[first:], self.time_s[first:]
        trough = np.fmin.accumulate(level)
        risen = (level > RISE * trough) & (level > NOTABLE * self.peak) & (time_s > self.direct_s)
        found = []
        for start, stop in spans(risen):
            # Block by block, since the running level rises before the waves do.
            calm = np.flatnonzero(self.power[first : first + start] < (CODA_OVER_NOISE * trough[:start]) ** 2)
            top = start + int(level[start:stop].argmax())
            found.append(
                _Later(float(time_s[calm.max(initial=0)]) + BLOCK_S, float(time_s[top]), float(level[top] / self.peak))
            )
        # A lesser burst soon after may as well be the rupture's own last slip, or a basin's echo.
        return [each for each in found if each.size > LESSER or each.start_s > self.soon_s]

    @cached_property
    def stop_s(self) -> float:
        """When the coda has died away, or just before another earthquake."""
        latest_s = self.direct_s + max(LONGEST_CODA_S, LONGEST_CODA_DURATIONS * self.expected.duration_s)
        since_s = self.time_s - self.arrival_s
        faint = (self.level < CODA * self.peak) & (since_s >= SHORTEST_S)
        drowned = (self.level < CODA_OVER_NOISE * np.sqrt(self._noise(self.power))) & (since_s >= SHORTEST_IN_NOISE_S)
        ended_s = self.time_s[(faint | drowned) & (self.time_s >= self.direct_s)]
        return float(min([latest_s, *ended_s[:1], *(max(each.start_s, self.expected.end_s) for each in self.later)]))

    def _on_later_events(self) -> list[Flag]:
        flags = []
        if notable := [each for each in self.later if each.size > LOUD]:
            largest = max(notable, key=lambda each: each.size)
            flags.append(Flag(Limit.LATER_EVENT, {"time_s": largest.peak_s, "size": largest.size}))
        cut = self.later and self.later[0].start_s <= self.stop_s
        if cut and self._level_of(self.stop_s - self.smoothing_s, self.stop_s) > LOUD:
            flags.append(Flag(Limit.OVERLAPPING_EVENT, {"time_s": self.stop_s}, spoils=(*ENERGY_MEASURES, "pgd")))
        return flags

    @cached_property
    def on_noise(self) -> list[Flag]:
        """Over all frequencies, since strong noise sets no low-pass, and most of a sensor's own lies above the band."""
        wide = _mean(self._powers((BAND_HZ[0], 0.5 / self.recording.dt_s)))
        power = float(_mean(wide[self._between(self.arrival_s, self.stop_s)]))
        share = self._noise(wide) / power if power > 0 else 0.0
        spoils = ENERGY_MEASURES if share > NOISE_SHARE else ("cav", "d5_95")
        return [Flag(Limit.NOISY_ENERGY, {"share": min(share, 1)}, spoils=spoils)] if share > TAIL_SHARE else []
