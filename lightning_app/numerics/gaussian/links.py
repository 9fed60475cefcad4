"""Finding which channels explain each other's waveform, by Bayesian regression under the whitener.

A link is a transfer function from each of a channel's parents. The evidence sets the prior variance of each family of
its filters, and takes it to zero for a parent that explains nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy import fft, ndimage

from lightning_app.numerics.gaussian.bases import Basis, long_basis, short_basis
from lightning_app.numerics.gaussian.conditioning import Conditional, Link, groups
from lightning_app.numerics.gaussian.copies import is_noisy_copy
from lightning_app.numerics.gaussian.failures import without_failures
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.regression import Regression
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.records import Floats, Mask, spans

MAX_PARENTS, MAX_LONG_PARENTS = 6, 2
MAX_GROUP = 12  # channels drawn in one system, whose cost grows as the cube of their number
# In ln evidence: what a link must bring in all, each of its parents, and a parent's long filters.
LINK_GAIN, PARENT_GAIN, LONG_GAIN = 5.0, 0.7, 15.0
MIN_SCALE = 1e-3  # of a remainder; a copy of a channel would leave none
# On the filters' spread: real ones drift, and a fitted remainder is smaller than a predicted one. Short filters
# also stand for longer ones that the evidence could not resolve.
SHORT_WIDENING, LONG_WIDENING = 2.4, 1.3
GAIN_SPREAD = 0.25  # of a link's gain in a gap, over the remainder's size: what is left is in part a gain that drifts

LONG_REACH_S, LONG_REACHES = 2.56, (256, 128, 64)  # how far long filters reach each way, and in samples
LONG_BAND = 320  # the most lost samples that they may tie to each one, on average
LONG_GAP = 24  # samples; shorter gaps are bridged as well without
COHERENT = 0.2  # the mean coherence that makes them worth trying; one sensor's components seldom have as much
# A transfer function changes as soil softens and waves arrive from other sides, so samples near the damage count most.
NEAR_S, NEAR_SAMPLES, FAR_WEIGHT = 6.0, 300, 0.1
IN_GAP_WEIGHT = 0.01

Pair = frozenset[int]


@dataclass(frozen=True, eq=False)
class Fit:
    """The posterior of a link.

    Attributes:
        root: (parent, lag, coefficient), a square root of the taps' covariance.
        bases: For each parent, the filters that its taps are a sum of.
    """

    link: Link
    root: Floats
    bases: Mapping[int, Basis] = field(default_factory=dict)

    @classmethod
    def sure(cls, link: Link) -> Self:
        return cls(link, np.zeros((*link.taps.shape, 0)))

    def drawn(self, sign: int, rng: np.random.Generator) -> Link:
        return replace(self.link, taps=self.link.taps + sign * self.root @ rng.standard_normal(self.root.shape[-1]))


def in_order(observations: Sequence[Observation], has_known_range: Sequence[bool]) -> list[tuple[int, Observation]]:
    """Each channel's index, and the channel less its failures.

    A channel is explained by those before it, so the most damaged come late, and those that failed come last.
    """
    checked = without_failures(observations, has_known_range)

    def rank(number: int) -> tuple[bool, int, float]:
        own = checked[number]
        # Roughness settles ties, whatever the channels' order, sign and scale in the recording.
        return own is not observations[number], own.places.size, np.square(np.diff(own.values)).sum()

    return [(number, checked[number]) for number in sorted(checked, key=rank)]


def find_links(
    observations: Sequence[Observation],
    whiteners: Sequence[Whitener],
    filled: Floats,
    whitened: Floats,
    barred: Collection[Pair] = (),
    turned: Sequence[int] = (),
) -> dict[int, Fit]:
    """For each damaged channel, its link to the channels before it, if any of them explains it.

    Args:
        observations: From `in_order`.
        whiteners: Of each channel on its own.
        filled: (channel, time), each with its own best fill.
        whitened: (channel, time), the same through the whiteners.
        barred: Channels that must not be linked.
        turned: Channels that are taken in the opposite order, and get links even if they are complete.
    """
    fits: dict[int, Fit] = {}
    short, order = short_basis(observations[0].dt_s), np.arange(len(observations))
    order[sorted(turned)] = sorted(turned, reverse=True)
    spectra = fft.rfft(whitened, fft.next_fast_len(whitened.shape[1] + LONG_REACHES[0], real=True))
    for place, child in enumerate(order.tolist()):
        earlier = np.array([each for each in order[:place] if {child, each} not in barred], int)
        if not earlier.size or not (observations[child].places.size or child in turned):
            continue
        correlation = fft.irfft(spectra[earlier] * spectra[child].conj())[:, np.arange(-short.reach, short.reach + 1)]
        likely = earlier[np.argsort(-(correlation**2).sum(1), kind="stable")]
        parents = _affordable(likely.tolist(), observations, {each: fit.link for each, fit in fits.items()})
        bases = dict.fromkeys(parents, short)
        if parents and (reach := _long_reach(observations, child, parents)):
            coherence = _coherence(spectra[parents], spectra[child], reach, filled.shape[1])
            best = [parents[each] for each in np.argsort(-coherence)[:MAX_LONG_PARENTS] if coherence[each] > COHERENT]
            bases |= dict.fromkeys(best, long_basis(observations[0].dt_s, reach))
        if bases and (fit := _selected(observations, child, bases, whiteners[child], filled)):
            fits[child] = fit
    return fits


def long_linked(fits: Mapping[int, Fit]) -> list[int]:
    """The channels at either end of a long filter."""
    pairs = (
        (child, parent)
        for child, fit in fits.items()
        for parent, each in fit.bases.items()
        if each.reach in LONG_REACHES
    )
    return sorted({channel for pair in pairs for channel in pair})


def worth_turning(observations: Sequence[Observation], fits: Mapping[int, Fit]) -> list[int]:
    """The channels whose links may fit better in the opposite direction.

    A borehole's base is a short filter of its surface, and not the other way round. A noisy copy is its original plus a
    steady noise, whereas no one filter of it gives the original both in the shaking and in the quiet.
    """
    values = [each.filled(np.nan) for each in observations]
    pairs = (pair for pair in combinations(range(len(values)), 2) if observations[pair[1]].places.size)
    copies = {
        each for first, second in pairs if is_noisy_copy(values[first], values[second]) for each in (first, second)
    }
    return sorted(copies.union(long_linked(fits)))


def refitted(fit: Fit, observations: Sequence[Observation], child: int, whitener: Whitener, filled: Floats) -> Fit:
    """The link to the same parents, under the whitener of its remainder, from a complete draw (channel, time)."""
    weights = _nearness([observations[each] for each in (child, *fit.bases)])
    design = _Design.of(observations, child, fit.bases, whitener, filled, weights)
    return design.fit(design.regression(), observations, filled, fit.link.scale)


def _affordable(likely: list[int], observations: Sequence[Observation], links: dict[int, Link]) -> list[int]:
    """The first few candidates that do not make the child's group too large."""
    group_of = {channel: set(members) for members in groups(observations, links) for channel in members}
    parents: list[int] = []
    joined: set[int] = set()
    for candidate in likely:
        grown = joined | group_of[candidate] if observations[candidate].places.size else joined
        if len(grown) < MAX_GROUP and len(parents) < MAX_PARENTS:
            parents, joined = [*parents, candidate], grown
    return parents


def _long_reach(observations: Sequence[Observation], child: int, parents: Sequence[int]) -> int:
    """The longest reach that is of use and can be afforded, or 0."""
    if not any(np.diff(spans(observations[each].lost)).max(initial=0) >= LONG_GAP for each in (child, *parents)):
        return 0
    places = np.sort(np.concatenate([each.places for each in observations]))
    is_tied = any(observations[parent].places.size for parent in parents)
    for reach in LONG_REACHES:
        is_needed = reach <= LONG_REACHES[1] or reach * observations[0].dt_s <= 1.5 * LONG_REACH_S
        tied = np.mean(np.arange(places.size) - places.searchsorted(places - 2 * reach))
        if is_needed and 8 * reach <= observations[0].values.size and (not is_tied or tied <= LONG_BAND):
            return reach
    return 0


def _coherence(parents: Floats, child: Floats, reach: int, samples: int) -> Floats:
    """(parent,) from whitened spectra, their mean coherence with the child in the lowest bands, less chance's."""
    lags, length = np.arange(-reach, reach + 1), 2 * (child.size - 1)
    weights, found = 1 / (1 + (3 * lags / reach) ** 2), []
    for share in np.array([16, 32, 64]) / reach:  # of all frequencies
        theirs, own = (each[..., : round(share * child.size)] for each in (parents, child))
        sizes = np.linalg.norm(theirs, axis=1, keepdims=True) * np.linalg.norm(own) * 2 / length
        correlation = fft.irfft(theirs * own.conj(), length)[:, lags] / (sizes + 1e-300)
        found.append((share * correlation**2 - 1 / samples) @ weights)
    return np.max(found, axis=0)


def _nearness(linked: Sequence[Observation]) -> Floats:
    """(time,) the weight of each sample in a link's fit."""
    distance = ndimage.distance_transform_edt(~np.any([each.lost for each in linked], axis=0))
    near = max(NEAR_SAMPLES, NEAR_S / linked[0].dt_s)
    return FAR_WEIGHT + (1 - FAR_WEIGHT) * np.exp(-((distance / near) ** 2) / 2)


def _selected(
    observations: Sequence[Observation], child: int, bases: Mapping[int, Basis], whitener: Whitener, filled: Floats
) -> Fit | None:
    """The link without the parents and long filters that gain too little, or None if the rest do too.

    They go one at a time, as each of two copies gains nothing beside the other.
    """
    short = short_basis(observations[child].dt_s)
    # Where all parents are in a long gap, their own fills are no evidence, and would pass for a weak link.
    gaps = [ndimage.binary_opening(observations[parent].lost, np.ones(LONG_GAP)) for parent in bases]
    weights = np.where(np.all(gaps, axis=0), IN_GAP_WEIGHT, 1)
    design = _Design.of(observations, child, bases, whitener, filled, weights)
    while design.bases:
        regression = design.regression()
        options = [
            (regression.gain_of(design.beyond(parent, kept)) - needed, parent, kept)
            for parent, basis in design.bases.items()
            for kept, needed in ((None, PARENT_GAIN), (short, LONG_GAIN))
            if kept is not basis
        ]
        surplus, parent, kept = min(options, key=lambda option: option[0])
        if surplus > 0:
            if regression.gain < LINK_GAIN:
                return None
            fit = design.fit(regression, observations, filled, 1.0)
            remainder = fit.link.remainder(filled[child], [filled[parent] for parent in fit.link.parents])
            scale = max(float(np.cov(remainder, aweights=weights * ~observations[child].lost)) ** 0.5, MIN_SCALE)
            return replace(fit, link=replace(fit.link, scale=scale))
        design = design.cut(parent, kept)
    return None


@dataclass(frozen=True, eq=False)
class _Design:
    """The regression of a channel on filters of its parents.

    Attributes:
        gram: Of the whitened channel and then each filter's output, as far as the channel's observed samples see them.
        count: The weights of those samples, added up.
    """

    bases: Mapping[int, Basis]
    gram: Floats
    count: float

    @classmethod
    def of(
        cls,
        observations: Sequence[Observation],
        child: int,
        bases: Mapping[int, Basis],
        whitener: Whitener,
        filled: Floats,
        weights: Floats,
    ) -> Self:
        """The parents are taken as `filled` (channel, time) has them. The child's own gaps are integrated out."""
        outputs = (_filtered(filled[parent], basis) for parent, basis in bases.items())
        seen = whitener(np.concatenate([np.ones((1, filled.shape[1])), filled[None, child], *outputs]))
        seen -= Conditional([observations[child]], {0: whitener}, {}, np.zeros(1)).hidden(seen[None])[0]
        seen *= np.sqrt(weights)
        gram = seen @ seen.T
        gram = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / (gram[0, 0] + 1e-2)  # the offset is free
        return cls(bases, gram, weights[~observations[child].lost].sum())

    def regression(self) -> Regression:
        families = [number + len(self.bases) * basis.family for number, basis in enumerate(self.bases.values())]
        return Regression.of(self.gram, self.count, np.concatenate(families))

    def beyond(self, parent: int, kept: Basis | None) -> Mask:
        """Which filters are this parent's, and not among the first ones, `kept`."""
        first = len(kept.taps) if kept else 0
        return np.concatenate(
            [(np.arange(len(basis.taps)) >= first) & (each == parent) for each, basis in self.bases.items()]
        )

    def cut(self, parent: int, kept: Basis | None) -> Self:
        rows = np.r_[True, ~self.beyond(parent, kept)]
        bases = {each: basis for each, basis in {**self.bases, parent: kept}.items() if basis}
        return replace(self, bases=bases, gram=self.gram[np.ix_(rows, rows)])

    def fit(self, regression: Regression, observations: Sequence[Observation], filled: Floats, scale: float) -> Fit:
        parents, reach = list(self.bases), max(basis.reach for basis in self.bases.values())
        both = regression.spread[:, None] * np.c_[regression.mean, regression.root]
        taps = np.stack([basis.padded(reach).T @ both[self.beyond(each, None)] for each, basis in self.bases.items()])
        extended = _extended(filled[parents], reach)
        link = Link(tuple(parents), taps[..., 0], np.stack([extended[:, :reach], extended[:, -reach:]], axis=1), scale)

        # The regression took the parents' fills for observations.
        observed = 1 - np.mean([observations[parent].lost for parent in parents])
        widening = (LONG_WIDENING if reach in LONG_REACHES else SHORT_WIDENING) / np.sqrt(observed)
        # By the remainder's whitened share: its plain one would swamp a band in which the channels agree closely.
        gain = GAIN_SPREAD * min(scale * np.sqrt(self.count / self.gram[0, 0]), 1) * taps[..., :1]
        return Fit(link, np.concatenate([widening * taps[..., 1:], gain], axis=-1), self.bases)


def _extended(values: Floats, reach: int) -> Floats:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(reach, reach)], "reflect", reflect_type="odd")


def _filtered(values: Floats, basis: Basis) -> Floats:
    """(filter, time)."""
    lagged = np.lib.stride_tricks.sliding_window_view(_extended(values, basis.reach), values.size)[::-1]
    # In blocks, since the product copies its overlapping windows.
    return np.hstack([basis.taps @ lagged[:, start : start + 2048] for start in range(0, values.size, 2048)])
