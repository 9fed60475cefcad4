"""Compiled loops that step a bank of linear oscillators through a record, a block of samples at a time.

A state (u, v) is in the units of the ground motion: u is ω² times displacement, and v is ω times velocity.
`ground` is (channel, time), of one channel or two horizontals, and is at rest outside. Its block 0 starts at
sample `origin`, which may be negative.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from lightning_app.numerics.compiling import compiled
from lightning_app.records import Floats, Mask

BLOCK = 64  # samples
LANES = 64  # oscillators in a bank, at most; they are stepped side by side in vector instructions
VECTOR = 4  # lanes in one instruction
REACH = 64  # samples on each side, at most, from which the ground between samples is found
ORIENTATIONS = 180
CREST_SHARE = 0.9  # of a crest, which one of the steps beside it reaches

_COS, _SIN = (function(np.radians(np.arange(ORIENTATIONS))) for function in (np.cos, np.sin))
# Where each row of lanes lies in one work array: fixed places show the compiler that the rows cannot overlap.
_UX, _VX, _UY, _VY, _TOP = range(8 * LANES, 13 * LANES, LANES)
_SUMS = BLOCK + 2 * REACH + 8  # likewise, where a filter's sums lie after its samples

Singles = NDArray[np.float32]


class Bank(NamedTuple):
    """Oscillators that are stepped at one rate."""

    angles: Floats  # (lane,) radians of undamped vibration per step
    damping: float
    steps: Floats  # (8, lane): the next u, then the next v, from u, v, this ground and the next
    taps: Singles  # (step of a sample, tap), from `_interpolator`


@lru_cache(maxsize=64)
def bank(angles: tuple[float, ...], damping: float, upsampling: int) -> Bank:
    """Each step is exact for ground that is straight along it."""
    rates = [[[0, w, 0, 0], [-w, -2 * damping * w, -w, 0], [0, 0, 0, 1], [0, 0, 0, 0]] for w in angles]
    steps = linalg.expm(np.array(rates))[:, :2]
    steps[..., 2] -= steps[..., 3]
    return Bank(np.array(angles), damping, steps.reshape(-1, 8).T.copy(), _interpolator(upsampling))


@lru_cache
def _interpolator(upsampling: int) -> Singles:
    """Least-squares filters that give the band-limited ground at each step from one sample to the next."""
    # The nearer an oscillator is to the Nyquist frequency, the sharper the filter must be.
    reach = {1: REACH // 8, 2: REACH // 2}.get(upsampling, REACH)
    frequency = np.linspace(0, 0.5, 8 * reach)[:, None]
    # Straight lines between steps damp each frequency by sinc². Undo that.
    wanted = np.exp(2j * np.pi * frequency * np.arange(upsampling) / upsampling) / np.sinc(frequency / upsampling) ** 2
    delays = np.exp(2j * np.pi * frequency * np.arange(1 - reach, reach + 1))
    # Oscillators answer most to what is slow, and at the Nyquist frequency samples do not fix a phase.
    weight = np.cos(np.pi * frequency) / (frequency + 0.01)
    left, right = (np.vstack([(weight * side).real, (weight * side).imag]) for side in (delays, wanted))
    taps = np.linalg.lstsq(left, right, rcond=None)[0].T
    return np.ascontiguousarray(taps / taps.sum(axis=1, keepdims=True), np.float32)


@compiled
def _upsample(ground: Floats, start: int, taps: Singles, scratch: Singles, fine: Floats) -> None:
    """Fill `fine` with the ground at each step of the block from sample `start`, both of its ends included."""
    upsampling, width = taps.shape
    first = start + 1 - width // 2
    for channel in range(len(ground)):
        for i in range(BLOCK + width + 8):
            scratch[i] = ground[channel, np.uintp(first + i)] if 0 <= first + i < ground.shape[1] else 0.0
        for phase in range(upsampling):
            for sample in range(BLOCK + 8):
                scratch[_SUMS + sample] = 0.0
            for tap in range(0, width, 8):
                a = taps[phase, tap], taps[phase, tap + 1], taps[phase, tap + 2], taps[phase, tap + 3]
                b = taps[phase, tap + 4], taps[phase, tap + 5], taps[phase, tap + 6], taps[phase, tap + 7]
                for sample in range(BLOCK + 8):
                    i = sample + (tap & 127)
                    early = a[0] * scratch[i] + a[1] * scratch[i + 1] + a[2] * scratch[i + 2] + a[3] * scratch[i + 3]
                    late = b[0] * scratch[i + 4] + b[1] * scratch[i + 5] + b[2] * scratch[i + 6] + b[3] * scratch[i + 7]
                    scratch[_SUMS + sample] += early + late
            for sample in range(BLOCK + 1):
                fine[channel, np.uintp(sample * upsampling + phase)] = scratch[_SUMS + sample]


@compiled
def _scratch(taps: Singles) -> tuple[Singles, Floats]:
    return np.zeros(_SUMS + BLOCK + 8, np.float32), np.zeros((2, (BLOCK + 2) * len(taps)))


@compiled
def _coefficients(w: Floats, i: int) -> tuple[float, ...]:
    for_u = w[i], w[i + LANES], w[i + 2 * LANES], w[i + 3 * LANES]
    return (*for_u, w[i + 4 * LANES], w[i + 5 * LANES], w[i + 6 * LANES], w[i + 7 * LANES])


@compiled
def _step(k: tuple[float, ...], u: float, v: float, before: float, after: float) -> tuple[float, float]:
    return k[2] * before + k[3] * after + k[0] * u + k[1] * v, k[6] * before + k[7] * after + k[4] * u + k[5] * v


@compiled
def _four_steps(k: tuple[float, ...], u: float, v: float, ground: tuple[float, ...]) -> tuple[float, ...]:
    """u after each step, and v after the last."""
    u1, v = _step(k, u, v, ground[0], ground[1])
    u2, v = _step(k, u1, v, ground[1], ground[2])
    u3, v = _step(k, u2, v, ground[2], ground[3])
    u4, v = _step(k, u3, v, ground[3], ground[4])
    return u1, u2, u3, u4, v


@compiled
def _larger(a: float, b: float) -> float:
    return a if a > b else b  # one instruction, unlike `max`


@compiled
def _advance(w: Floats, lanes: int, fine: Floats, channels: int, steps: int) -> None:
    """Take the first lanes of a work array through one block, keeping the largest squared radius."""
    for t in range(0, steps, 4):
        xs = fine[0, t], fine[0, t + 1], fine[0, t + 2], fine[0, t + 3], fine[0, t + 4]
        ys = fine[1, t], fine[1, t + 1], fine[1, t + 2], fine[1, t + 3], fine[1, t + 4]
        for i in range(lanes if channels == 1 else 0):
            x = _four_steps(_coefficients(w, i), w[_UX + i], w[_VX + i], xs)
            w[_UX + i], w[_VX + i] = x[3], x[4]
            early, late = _larger(x[0] * x[0], x[1] * x[1]), _larger(x[2] * x[2], x[3] * x[3])
            w[_TOP + i] = _larger(w[_TOP + i], _larger(early, late))
        for i in range(lanes if channels == 2 else 0):
            k = _coefficients(w, i)
            x, y = _four_steps(k, w[_UX + i], w[_VX + i], xs), _four_steps(k, w[_UY + i], w[_VY + i], ys)
            w[_UX + i], w[_VX + i], w[_UY + i], w[_VY + i] = x[3], x[4], y[3], y[4]
            early = _larger(x[0] * x[0] + y[0] * y[0], x[1] * x[1] + y[1] * y[1])
            late = _larger(x[2] * x[2] + y[2] * y[2], x[3] * x[3] + y[3] * y[3])
            w[_TOP + i] = _larger(w[_TOP + i], _larger(early, late))


@compiled
def sweep(
    oscillators: Bank, ground: Floats, origin: int, lanes: NDArray[np.intp], states: Floats, radii: Floats
) -> None:
    """Step each block's range of `lanes` (block, 2), from its `states` (block + 1, 4, lane) into the next block's.

    A state is (ux, vx, uy, vy). `radii` (block, lane) gets the largest length of (ux, uy) in each block.
    """
    count = len(oscillators.angles)
    work = np.zeros(_TOP + LANES)
    table = work.reshape(-1, LANES)
    for row in range(8):
        for lane in range(count):
            table[row, lane] = oscillators.steps[row, lane]
    scratch, fine = _scratch(oscillators.taps)
    for block in range(len(lanes)):
        low, high = lanes[block, 0], lanes[block, 1]
        if low >= high:
            continue
        joined = range(np.uintp(low), np.uintp(high))  # unsigned, so that the loops become vector instructions
        for part in range(2 * len(ground)):
            for lane in joined:
                value = states[block, part, lane]
                table[8 + part, lane] = value if abs(value) > 1e-100 else 0.0  # subnormal numbers are slow
        for lane in joined:
            table[12, lane] = table[8, lane] ** 2 + table[10, lane] ** 2
        _upsample(ground, origin + block * BLOCK, oscillators.taps, scratch, fine)
        first, last = low // VECTOR * VECTOR, -(-high // VECTOR) * VECTOR
        _advance(work[first:], last - first, fine, len(ground), BLOCK * len(oscillators.taps))
        for part in range(2 * len(ground)):
            for lane in joined:
                states[block + 1, part, lane] = table[8 + part, lane]
        for lane in joined:
            radii[block, lane] = np.sqrt(table[12, lane])


@compiled
def _crest(before: tuple[float, ...], after: tuple[float, ...], cos: float, sin: float, reach: float) -> float:
    """The largest |u| along one orientation over a step: at an end, or on the parabola where it turns."""
    u0, v0 = cos * before[0] + sin * before[2], cos * before[1] + sin * before[3]
    u1, v1 = cos * after[0] + sin * after[2], cos * after[1] + sin * after[3]
    share = v0 / (v0 - v1) if v0 * v1 < 0 else 0.0
    return _larger(_larger(abs(u0), abs(u1)), abs(u0 + reach * v0 * share))


@compiled
def refine(
    oscillators: Bank,
    ground: Floats,
    origin: int,
    wanted: Mask,
    states: Floats,
    radii: Floats,
    levels: Floats,
    peaks: Floats,
) -> None:
    """Raise `peaks` (lane, orientation) to the crests in the `wanted` (block, lane) of a sweep.

    Only the median peak and those above it are exact. `levels` (lane,) are known to be no higher than that median,
    and are raised as more is learnt. The highest blocks go first, since they rule out most of the others.
    """
    count = len(levels)
    farthest, above, done = np.zeros(count), np.zeros(count), np.zeros(count)
    for block in range(len(wanted)):
        for lane in range(count):
            farthest[lane] = _larger(farthest[lane], radii[block, lane] if wanted[block, lane] else 0.0)
    scratch, fine = _scratch(oscillators.taps)
    for round in range(2):
        for lane in range(count):
            if round == 0:
                levels[lane] = _larger(levels[lane], median_share(len(ground)) * farthest[lane])
                above[lane], done[lane] = CREST_SHARE * _larger(levels[lane], farthest[lane]), np.inf
            else:
                levels[lane] = _most_reach(peaks[lane], levels[lane], _larger(levels[lane], farthest[lane]))
                above[lane], done[lane] = CREST_SHARE * levels[lane], above[lane]
        for block in range(len(wanted)):
            upsampled = False
            for lane in range(count):
                if wanted[block, lane] and above[lane] < radii[block, lane] <= done[lane]:
                    if not upsampled:
                        _upsample(ground, origin + block * BLOCK, oscillators.taps, scratch, fine)
                        upsampled = True
                    _refine_block(oscillators, lane, fine, states[block], levels[lane], peaks[lane])


@compiled
def median_share(channels: int) -> float:
    """Half of all orientations lie within 45° of the farthest point, so their median is this share of its radius."""
    return 1.0 if channels == 1 else 0.7


@compiled
def _most_reach(peaks: Floats, low: float, high: float) -> float:
    """Nearly the highest level from `low` to `high` that over half of the peaks reach, by bisection."""
    for _ in range(5):
        level, reaching = (low + high) / 2, 0
        for turn in range(len(peaks)):
            reaching += peaks[turn] >= level
        low, high = (level, high) if 2 * reaching > len(peaks) else (low, level)
    return low


@compiled
def _heading(x: float, y: float) -> int:
    """The whole degrees in the angle of (x, y), from 180 to 540. A polynomial is within 0.001° and beats `arctan2`."""
    ratio = (abs(y) - abs(x)) / (abs(y) + abs(x) + 1e-300)
    square = ratio * ratio
    series = 0.9998660 + square * (-0.3302995 + square * (0.1801410 + square * (-0.0851330 + square * 0.0208351)))
    degrees = 45 + ratio * series * (180 / np.pi)  # Abramowitz and Stegun, 4.4.47
    degrees = 180 - degrees if x < 0 else degrees
    return int(360 - degrees if y < 0 else 360 + degrees)


@compiled
def _refine_block(oscillators: Bank, lane: int, fine: Floats, states: Floats, level: float, peaks: Floats) -> None:
    """Step one oscillator through a block again, and find its crests wherever they could be above `level`."""
    table, angle = oscillators.steps, oscillators.angles[lane]
    for_u = table[0, lane], table[1, lane], table[2, lane], table[3, lane]
    k = (*for_u, table[4, lane], table[5, lane], table[6, lane], table[7, lane])
    # Past a radian per step the oscillator is following the ground, and its velocity is no guide between steps.
    reach = 0.5 * angle if angle < 1 else 0.0
    end = states[0, lane], states[1, lane], states[2, lane], states[3, lane]
    for t in range(BLOCK * len(oscillators.taps)):
        start = end
        ux, vx = _step(k, start[0], start[1], fine[0, t], fine[0, t + 1])
        uy, vy = _step(k, start[2], start[3], fine[1, t], fine[1, t + 1])
        end = ux, vx, uy, vy
        # A step's arc lies inside the triangle of its ends and the point where their tangents meet.
        apex = (start[0] + reach * start[1]) ** 2 + (start[2] + reach * start[3]) ** 2
        if _larger(apex, _larger(start[0] ** 2 + start[2] ** 2, ux**2 + uy**2)) <= level**2:
            continue
        first, count = 0, len(peaks)
        if count > 1 and reach > 0:
            if _passes_inside(start, level) and _passes_inside(end, level) and _outward(start) * _outward(end) > 0:
                continue
            first, count = _turning(start, end)
        for turn in range(np.uintp(first), np.uintp(min(first + count, ORIENTATIONS))):
            peaks[turn] = _larger(peaks[turn], _crest(start, end, _COS[turn], _SIN[turn], reach))
        for turn in range(first + count - ORIENTATIONS):
            peaks[turn] = _larger(peaks[turn], _crest(start, end, _COS[turn], _SIN[turn], reach))


@compiled
def _passes_inside(state: tuple[float, ...], level: float) -> bool:
    """Whether the path's tangent, whose distance from the origin is the crest that it makes, is within `level`."""
    ux, vx, uy, vy = state
    return (ux * vy - uy * vx) ** 2 < level**2 * (vx**2 + vy**2)


@compiled
def _outward(state: tuple[float, ...]) -> float:
    return state[0] * state[1] + state[2] * state[3]


@compiled
def _turning(start: tuple[float, ...], end: tuple[float, ...]) -> tuple[int, int]:
    """The first and the number of the orientations along which a step turns back: those square to its velocity."""
    before, after = _heading(start[1], start[3]), _heading(end[1], end[3])
    swing = (after - before + 540) % 360 - 180
    return (before + min(swing, 0) + 91) % ORIENTATIONS, abs(swing)


@compiled
def ring_down(state: Floats, damping: float, levels: Floats, peaks: Floats) -> None:
    """Raise `peaks` (lane, orientation) to the crests of free vibration from the last `state` (4, lane)."""
    root = np.sqrt(1 - damping**2)
    for lane in range(len(peaks)):
        ux, vx, uy, vy = state[0, lane], state[1, lane], state[2, lane], state[3, lane]
        if ux**2 + vx**2 + uy**2 + vy**2 <= levels[lane] ** 2:  # which cannot grow
            continue
        for turn in range(peaks.shape[1]):
            u, v = _COS[turn] * ux + _SIN[turn] * uy, _COS[turn] * vx + _SIN[turn] * vy
            if u**2 + v**2 > peaks[lane, turn] ** 2:
                phase = np.arctan2(v * root, u + damping * v) % np.pi  # of the first turning point, the highest
                crest = np.exp(-damping * phase / root) * (u * np.cos(phase) + (v + damping * u) / root * np.sin(phase))
                peaks[lane, turn] = max(peaks[lane, turn], abs(u), abs(crest))


@compiled
def sample_peaks(ground: Floats, peaks: Floats) -> None:
    """Raise `peaks` (orientation,) to those of the samples themselves; exact from their median upward."""
    x, y = ground[0], ground[-1]  # one channel has one orientation, in which y plays no part
    farthest = peaks[0] ** 2
    for t in range(len(x)):
        farthest = _larger(farthest, x[t] ** 2 + y[t] ** 2)
    for t in range(len(x)):
        if x[t] ** 2 + y[t] ** 2 > 0.49 * farthest:  # see `median_share`
            for turn in range(len(peaks)):
                peaks[turn] = _larger(peaks[turn], abs(_COS[turn] * x[t] + _SIN[turn] * y[t]))
