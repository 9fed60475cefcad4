"""Rails: levels at which samples pile up because the instrument could go no further.

Each test here looks at the top of a signal. The low rail is the top of the signal turned over.
"""

import numpy as np

from lightning_app.numerics.damage.levels import ENOUGH, FAINT, FEWEST_LEVELS, MOST, STAY, quantum, runs, unheld
from lightning_app.records import Floats, Mask, spans

Clip = tuple[float, float]  # the low rail and the high one, as in Record.clip
NO_RAIL = np.inf
BAND_WIDTHS = 0.04 / 1.5 ** np.arange(14)  # of the range: how far a plateau may lie below its overshoot
# A smooth crest spends 1 / (√2 - 1) = 2.4 times as long in a thin band at its top as in the band below. These are
# the ratios that it cannot reach, with room for chance: in one level, and in a band that brief peaks end in.
PILE_RATIO, CROWD_RATIO = 3.5, 3.0
# It is a parabola, and so spends as long within a depth w of its top as on its shoulders, between w and 4w.
SHOULDERS, PLATEAU_CONTRAST = 4, 4.0  # the contrast of top with shoulders is 1 for a smooth crest
CROWD, PILE = 6, 8  # peaks in one band, and samples on one level: with fewer, those ratios come by chance
CROWD_EXCESS = 5  # for each peak in the densest band below, a crowd needs this many more, as small counts scatter
CROWD_DEPTH = 0.15  # of the range: the peaks that a crowd is compared with; lower ones are dense in any signal
CROWD_MARGIN = 1.5  # times the depth of the deepest peak in a crowd, since a few peaks understate a band's width
NEXT_LEVELS, RESOLVING_LEVELS = 5, 200  # below the top: those that a pile must outdo, and that show the resolution
KEPT_LEVELS = 256  # of a long signal: more than any test looks at
SAME_DEPTH, SAME_CREST = 1e-5, 1e-9  # of the range: what printing, and what arithmetic, leaves between a tone's repeats
TONE_CRESTS, TONE_REGULARITY = 4, 0.8  # a tone shows so many crests, and this share of them whole cycles apart
TIE_CHANCE = 1e-3  # of ties at the top of a sound signal: one false alarm in a thousand channels
WAVERING, LEAST_WAVERING = 2.2, 5e-4  # times the lowest decile's depth, so 2.8 standard deviations; and of the range
END_SAMPLES = 5  # a noisy baseline is at its level within so many of each end
ONE_WAVE = 1.5  # samples on a rail that spread over less than this times their number are one wave's
CORNER = 8  # times a plateau's wavering: the fall beside it that no round crest makes
SQUARE_EDGE, SQUARE_STAY = 0.1, 0.05  # a square wave has at least 5% of its samples in each outer tenth of its range


def find_rails(values: Floats, filtered: bool = False) -> Clip | None:
    """The low and the high rail, infinite on a side that is not clipped; None if neither is.

    Args:
        values: (time,) with no NaN.
        filtered: Whether a provider filtered them, which would have rounded off a true plateau.
    """
    heights, lengths = runs(values)
    if heights.size < FEWEST_LEVELS:
        return None
    lengths = unheld(lengths)
    for end in (0, -1):
        if lengths[end] > 1:  # padding
            lengths[end] = 0
    values = np.repeat(heights, lengths)
    low, high = -_top_rail(-values), _top_rail(values)
    if _mirrored(values):
        low, high = max(low, values.min()), min(high, values.max())
    if low >= high or np.isinf([low, high]).all() or _two_levels(values):
        return None
    flat_crest = low == -NO_RAIL and _one_flat_wave(values, high, filtered)
    flat_trough = high == NO_RAIL and _one_flat_wave(-values, -low, filtered)
    return None if flat_crest or flat_trough else (float(low), float(high))


def _one_flat_wave(values: Floats, rail: float, filtered: bool) -> bool:
    """Whether all that reaches the rail is one wave, which lacks the marks of clipping and may be flat by chance."""
    at = np.flatnonzero(values >= rail)
    if at[-1] - at[0] >= ONE_WAVE * at.size:
        return False
    wavering = values.max() - rail
    if filtered and (wavering or at.size < STAY):
        return True
    reach = 1 + at.size // SHOULDERS
    fall = rail - values.take([at[0] - reach, at[-1] + reach], mode="clip")
    has_corners = fall.min() > CORNER * max(wavering, quantum(values, np.array([rail]))[0] / 2)
    return not has_corners


def _mirrored(values: Floats) -> bool:
    """Whether the extremes are equal and opposite rails. A single sample on one side is then evidence enough."""
    if values.min() != -values.max() or not piled_up(np.abs(values), fewest=STAY):
        return False
    top = values.max() * (1 - SAME_CREST)
    return not (_crests_of_a_tone(values >= top) or _crests_of_a_tone(np.abs(values) >= top))


def _two_levels(values: Floats) -> bool:
    """A square wave switches between its levels, where a clipped signal has to travel."""
    edges = values.min() + np.ptp(values) * np.array([0, SQUARE_EDGE, 1 - SQUARE_EDGE, 1 + SQUARE_EDGE])
    low, between, high = np.histogram(values, edges)[0]
    return bool(between < FAINT * values.size and min(low, high) > SQUARE_STAY * values.size)


def _top_rail(values: Floats) -> float:
    """The high rail: the maximum if it is flat, and otherwise the inner edge of the band that it wavers in."""
    top = float(values.max())
    if top == 0:  # a signal that rests at zero
        return NO_RAIL
    crests = _crests_only(values)
    edge = _plateau_edge(crests)
    if edge == NO_RAIL:
        edge = _crowd_edge(crests)
    band_is_mostly_flat = 2 * np.count_nonzero(crests == top) > np.count_nonzero(crests >= edge)
    if band_is_mostly_flat and piled_up(crests):
        rail = top
    elif edge == NO_RAIL or _round_crests(values, edge):
        return NO_RAIL
    else:
        rail = edge
    at_rail = values >= rail
    return NO_RAIL if _baseline_of_a_pulse(at_rail) or _crests_of_a_tone(at_rail) else rail


def _crests_only(values: Floats) -> Floats:
    """A long signal with what lies between its high crests cut short, which spares time and changes no verdict."""
    if not (stride := values.size // (2 * ENOUGH)):
        return values
    highest_levels = np.unique(values[::stride])[-KEPT_LEVELS:]
    high = values >= min(values.max() - SHOULDERS * BAND_WIDTHS[0] * np.ptp(values), highest_levels[0])
    kept = high | np.roll(high, 1)
    kept[[0, values.argmin(), -1]] = True
    return values[kept]


def _baseline_of_a_pulse(at_top: Mask) -> bool:
    """A one-sided pulse leaves a level at which the record begins, ends and mostly stays."""
    return bool(at_top.mean() > 0.5 and at_top[:END_SAMPLES].any() and at_top[-END_SAMPLES:].any())


def _round_crests(values: Floats, rail: float) -> bool:
    """Whether the signal bends evenly through its visits to the top, as a sweep does. A plateau has corners."""
    bend = np.diff(values, 2)
    crests = [bend[start - 2 : stop] for start, stop in spans(values >= rail) if start > 1 and stop < bend.size]
    even = [np.ptp(crest) < -crest.mean() / 2 for crest in crests]
    return bool(even and np.mean(even) > MOST)


def _crests_of_a_tone(at_top: Mask) -> bool:
    """A steady tone with few samples a cycle also piles up at its top, but briefly and like clockwork."""
    starts, stops = spans(at_top).T
    if starts.size < TONE_CRESTS or (stops - starts).max() >= STAY:
        return False
    intervals = np.diff(starts)
    whole_cycles = intervals % np.median(intervals) == 0
    return bool(whole_cycles.mean() > TONE_REGULARITY)


def piled_up(values: Floats, fewest: int = 2) -> bool:
    """Whether more samples equal the maximum than chance, or a repeating waveform, explains."""
    depth = (values.max() - values) / (np.ptp(values) or 1)
    depths, counts = np.unique(depth.round(10), return_counts=True)  # arithmetic must not part equal samples
    on_top, next_levels = counts[0], depths[1 : 1 + NEXT_LEVELS]
    if depths.size < PILE or on_top < fewest:
        return False
    # A repeating waveform visits the next levels as often, give or take its arithmetic.
    excess = on_top / max(counts[1:][np.abs(depths[1:] - level) < SAME_DEPTH].sum() for level in next_levels)
    if excess > PILE_RATIO and on_top >= PILE:
        return True
    # Even a few ties are telling where the resolution is far finer than the spacing of the highest samples.
    resolution, spacing = np.diff(depths[:RESOLVING_LEVELS]).min(), next_levels[-1] / NEXT_LEVELS
    return bool(excess > 1 and (resolution / spacing) ** (excess - 1) < TIE_CHANCE)


def _band_widths(values: Floats) -> Floats:
    """The depths below the maximum to try, from the widest to the finest that the resolution can show."""
    widths = BAND_WIDTHS * np.ptp(values)
    resolution = quantum(values, values[[values.argmax()]])[0]
    return widths[widths >= 2 * resolution]


def _plateau_edge(values: Floats) -> float:
    """The inner edge of an uneven plateau below the maximum. It lacks the shoulders of a smooth crest."""
    top = values.max()
    depth = top - values
    best_contrast, plateaus = PLATEAU_CONTRAST, None
    for width in _band_widths(values):
        starts, stops = spans(depth <= width).T
        is_stay = (stops - starts >= STAY) & (starts > 0) & (stops < values.size)
        in_stays = (stops - starts)[is_stay].sum()
        on_shoulders = np.count_nonzero((depth > width) & (depth <= SHOULDERS * width))
        contrast = in_stays / (on_shoulders + 2)
        clear_of_zero = abs(top) > 2 * width
        if contrast > best_contrast and clear_of_zero:
            best_contrast, plateaus = contrast, zip(starts[is_stay], stops[is_stay], strict=True)
    if plateaus is None:
        return NO_RAIL
    cores = np.concatenate([values[start + 1 : stop - 1] for start, stop in plateaus])
    decile, level = np.quantile(cores, [0.1, 0.5])
    if level == decile == top:
        return float(top)
    wavering = max(WAVERING * (level - decile), LEAST_WAVERING * np.ptp(values))
    return float(values[values >= level - wavering].min())


def _crowd_edge(values: Floats) -> float:
    """The inner edge of a thin band at the top that many brief peaks end in.

    Peaks thin out upwards, and those of a repeating waveform crowd every one of its levels alike.
    """
    top, span = values.max(), np.ptp(values)
    heights, _ = runs(values)
    depths = np.sort(top - heights[heights > top - CROWD_DEPTH * span])
    widths = _band_widths(values)
    best_ratio, edge = CROWD_RATIO, NO_RAIL
    for width in widths[widths < FAINT * span]:
        crowd = np.searchsorted(depths, width, side="right")
        below = depths[crowd:]
        if crowd < CROWD or min(below.size, len(spans(values >= top - width))) < CROWD / 2:
            continue
        in_densest_band_below = np.max(np.searchsorted(below, below + width) - np.arange(below.size))
        ratio = crowd / (in_densest_band_below + 0.5)
        if ratio > best_ratio and crowd > 1 + CROWD_EXCESS * (in_densest_band_below - 1):
            best_ratio, edge = ratio, values[values >= top - CROWD_MARGIN * depths[crowd - 1]].min()
    return float(edge)
