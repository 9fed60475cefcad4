"""What has been inferred of a recording's spectra and links, and the draws that follow from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
from scipy import special

from lightning_app.numerics.gaussian.conditioning import Conditional, Link, groups
from lightning_app.numerics.gaussian.fields import Belief, Errors, perturbed
from lightning_app.numerics.gaussian.grid import HOP, SHARE
from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.numerics.gaussian.links import Fit
from lightning_app.numerics.gaussian.long_periods import LongPeriods, Process
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.whitening import MAX_ORDER, ORDER, Whitener
from lightning_app.records import Floats, Mask, spans

PAIRS = 16  # of spectra. Draw i comes from spectrum i mod 2·PAIRS, since one factorisation serves many draws
BAND_CELLS = 12_000_000  # of a matrix: what a longer filter, or another thread, may take the working set up to
LINKED_BAND, MIN_ORDER = 160, 40  # linked channels get shorter filters, where their band would be wider than this
GAPS_REMEMBERED = 1.5  # the order of a filter over the length of the longest gap
# How far a filter looks back where gaps are short: in seconds, and the least and the greatest order.
USUAL_MEMORY, LONG_MEMORY = (1.6, 80, 160), (4.4, 128, MAX_ORDER)
SPARSE_SHARE, SPARSE_ROWS = 1 / 8, 4096  # the most that is lost, and in reach of it, for the long memory
# In ln power, how far a frame may lie above the loudest median one: between observed samples, and beyond them all,
# where the strongest motion seldom is.
HEADROOM, END_HEADROOM = 2.2, 1.7
_DRAW, _MODEL, _LINKS, _LEVELS, _SLOW = range(5)  # random streams

Streams = Callable[..., np.random.Generator]


@dataclass(frozen=True, eq=False)
class Posterior:
    """The spectra and links of some channels, each with its uncertainty.

    Attributes:
        observations: The channels.
        beliefs: About each channel's ln S or its remainder's, one for each realisation of the network's weights.
        least: (channel, frame, knot), the ln S below which no remainder falls.
        fits: The links, by their children.
        offsets: (channel,) the mean of each channel or remainder.
        best: For each channel, the best fill (lost,) under the median spectrum.
        sites: For each channel, what stands in for its rails under that spectrum.
        max_order: Of the draws' whiteners.
    """

    observations: Sequence[Observation]
    beliefs: Sequence[Belief[Floats]]
    least: Floats
    fits: Mapping[int, Fit]
    offsets: Floats
    best: Sequence[Floats]
    sites: Sequence[Floats]
    max_order: int = MAX_ORDER

    def draw(self, pair: int, indices: Indices, streams: Streams) -> dict[int, Floats]:
        """For each damaged channel, the lost samples (draw, lost) of these draws, which all use that pair of spectra.

        The two have opposite errors, which halves the noise of having so few. The pairs' levels are evenly spaced
        quantiles, in a random order.
        """
        realisation, rng = pair % len(self.beliefs), streams(_MODEL, pair)
        stratum = streams(_LEVELS).permutation(PAIRS)[pair]
        level = rng.choice([-1, 1]) * special.ndtri((stratum + 0.5) / (2 * PAIRS))
        errors, candidates = self._errors.drawn(level, rng), streams(_SLOW).permutation(2 * PAIRS)
        fills = {
            channel: np.empty((indices.size, self.observations[channel].places.size))
            for members, _, _ in self._filters
            for channel in members
        }
        for odd in np.unique(indices % 2):
            rows, sign, rng = indices % 2 == odd, (-1) ** odd, streams(_LINKS, pair)
            log_spectra = perturbed(self.beliefs[realisation], sign * errors, self._headroom)
            links = {child: fit.drawn(sign, rng) for child, fit in self.fits.items()}
            rngs = [streams(_DRAW, index) for index in indices[rows].tolist()]
            for channel, values in self._given(np.maximum(log_spectra, self.least), links, rngs).items():
                if slow := self._long_periods.get(channel):
                    values = slow.moved(values, candidates[2 * pair + odd])
                fills[channel][rows] = values
        return fills

    def _given(self, log_spectra: Floats, links: dict[int, Link], rngs: list[np.random.Generator]) -> dict[int, Floats]:
        fills: dict[int, Floats] = {}
        for members, order, needed in self._filters:
            whiteners = {channel: Whitener(log_spectra[channel], needed.size, order, needed) for channel in members}
            model = Conditional(self.observations, whiteners, links, self.offsets, self.sites)
            fills |= model.by_channel(model.draw(rngs))
        return fills

    @property
    def cells(self) -> int:
        """About the size of the largest matrix of a draw."""
        return max(order * int(needed.sum()) for _, order, needed in self._filters) * (1 + len(self.fits))

    @cached_property
    def _long_periods(self) -> dict[int, LongPeriods]:
        """For each damaged channel, under the median spectra and links. A mode that rings on never comes to rest."""
        if self.max_order < MAX_ORDER:  # the slower rate supplies them
            return {}
        links = {child: fit.link for child, fit in self.fits.items() if child not in fit.link.parents}
        log_spectra = np.maximum(np.mean([belief.centre for belief in self.beliefs], axis=0), self.least)
        samples = self.observations[0].values.size
        whitener, found = cache(lambda order, each: Whitener(log_spectra[each], samples, order)), {}
        for members, order, _ in self._filters:
            if any(each in self.fits and each not in links for each in members):
                continue
            process = Process(partial(whitener, order), links, self.offsets)
            mine = {each: process.whitener(each) for each in members}
            model = Conditional(self.observations, mine, links, self.offsets, self.sites)
            for each in (each for each in members if self.observations[each].places.size):
                found[each] = LongPeriods(self.observations[each], each, model, process, log_spectra[each], 2 * PAIRS)
        return found

    @cached_property
    def _headroom(self) -> Floats:
        """(channel, frame, 1)."""
        time = HOP * np.arange(self.least.shape[1])
        first, last = np.transpose([np.flatnonzero(~each.missing)[[0, -1]] for each in self.observations])[..., None]
        return np.where((first <= time) & (time <= last), HEADROOM, END_HEADROOM)[..., None]

    @cached_property
    def _errors(self) -> Errors:
        """Of the realisations' mean, as they differ little in spread. Their level is weighted by the lost power."""
        lost = np.stack([each.lost_per_frame for each in self.observations])
        belief = Belief(*(np.mean(parts, axis=0) for parts in zip(*self.beliefs, strict=True)))
        power = lost[..., None] * np.exp(belief.centre) * SHARE
        weights = power / (power.sum((1, 2), keepdims=True) + 1e-300) * lost.sum(1)[:, None, None]
        return Errors(belief, weights)

    @cached_property
    def _filters(self) -> list[tuple[list[int], int, Mask]]:
        """Each group of damaged channels, its whiteners' order, and the rows of them that lost samples reach."""
        links = {child: fit.link for child, fit in self.fits.items()}
        filters = []
        for members in groups(self.observations, links):
            lost = _lost_counts(self.observations, members)
            if lost.any():
                # A filter shorter than the gap cannot hold back its longest periods: displacement would be too large.
                longest = int(np.diff(spans(lost > 0)).max())
                is_linked = any(each in links for each in members)
                wanted = max(int(GAPS_REMEMBERED * longest), _least_order(lost, self.observations[0].dt_s, is_linked))
                order = min(wanted, self.max_order, max(ORDER, BAND_CELLS // int(lost.sum())))
                order = _affordable_order(lost, order) if len(members) > 1 else order
                lead = max((links[each].taps.shape[1] // 2 for each in members if each in links), default=0)
                filters.append((members, order, _within(lost, order + lead, lead) > 0))
        return filters


def evidence_order(observations: Sequence[Observation], links: Mapping[int, Link]) -> int:
    """The order of the whiteners while the spectra are inferred."""
    linked = (members for members in groups(observations, links) if len(members) > 1)
    return min((_affordable_order(_lost_counts(observations, members), ORDER) for members in linked), default=ORDER)


def _least_order(lost: Floats, dt_s: float, is_linked: bool) -> int:
    """The order of the draws' whiteners where no long gap asks for more.

    Ground motion has little power at long periods, which fixes the sum of a few lost samples, such as a clipped peak.
    Only a long filter can see that. Among many lost samples or under a link's errors it gains nothing.
    """
    is_sparse = lost.mean() <= SPARSE_SHARE and np.count_nonzero(_within(lost, MAX_ORDER, 0)) <= SPARSE_ROWS
    memory_s, least, greatest = LONG_MEMORY if is_sparse and not is_linked else USUAL_MEMORY
    return round(np.clip(memory_s / dt_s, least, greatest))


def _affordable_order(lost: Floats, order: int) -> int:
    """The order, or less, at which a lost sample has a mean of at most `LINKED_BAND` others in reach."""
    while order > MIN_ORDER and np.average(_within(lost, order, 0), weights=lost) > LINKED_BAND:
        order = max(MIN_ORDER, order * 4 // 5)
    return order


def _lost_counts(observations: Sequence[Observation], members: Sequence[int]) -> Floats:
    places = np.concatenate([observations[channel].places for channel in members])
    return np.bincount(places, minlength=observations[0].values.size).astype(float)


def _within(lost: Floats, before: int, after: int) -> Floats:
    """(time,) the sum of `lost` from `before` samples earlier to `after` samples later."""
    total, time = np.r_[0, np.cumsum(lost)], np.arange(lost.size)
    return total[(time + after + 1).clip(None, lost.size)] - total[(time - before).clip(0)]
