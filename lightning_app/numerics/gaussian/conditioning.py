"""The distribution of the lost samples, given the observed ones, each channel's spectrum and the links among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from lightning_app.numerics.gaussian import kernels
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.precision import Precision
from lightning_app.numerics.gaussian.rails import Rails
from lightning_app.numerics.gaussian.whitening import IDENTITY, Whitener
from lightning_app.records import Floats


@dataclass(frozen=True, eq=False)
class Link:
    """A channel as filters of other channels, its parents, plus a remainder. Its spectrum is then the remainder's.

    No sample is its own ancestor, so the channels' joint density is the product of their remainders'. A channel may be
    its own parent, through earlier samples.

    Attributes:
        parents: Their indices.
        taps: (parent, lag), with lag zero in the middle.
        beyond: (parent, 2, reach), guesses of the parents' samples before the start and after the end.
        scale: The remainder's unit.
    """

    parents: tuple[int, ...]
    taps: Floats
    beyond: Floats
    scale: float

    def remainder(self, child: Floats, parents: Sequence[Floats]) -> Floats:
        extended = (np.r_[before, parent, after] for parent, (before, after) in zip(parents, self.beyond, strict=True))
        explained = sum(np.convolve(*pair, "valid") for pair in zip(extended, self.taps, strict=True))
        return (child - explained) / self.scale


def groups(observations: Sequence[Observation], links: Mapping[int, Link]) -> list[list[int]]:
    """The channels whose lost samples depend on each other. A complete parent ties nothing together."""
    joined = DisjointSet(range(len(observations)))
    for child, link in links.items():
        for parent in link.parents:
            if observations[parent].places.size:
                joined.merge(child, parent)
    return sorted(sorted(members) for members in joined.subsets())


class Conditional:
    """The lost samples are N(-Q⁻¹Bᵀe, Q⁻¹): B is the whiteners' columns there, Q = BᵀB, and e the whitened rest.

    The lost samples of all members are taken in the order of time, which keeps Q banded.

    Args:
        observations: Of all channels.
        whiteners: Of the members, by their indices.
        links: Of the channels that have parents.
        offsets: (channel,) the mean of each channel or remainder. If None they are fitted, by generalised least
            squares: a plain mean is too noisy for a record's quiet start.
        sites: For each channel, the `sites` found under a like spectrum, which save most of the search for these.
        is_rough: Whether that search may stop early, as it may under a spectrum that is still to be corrected.

    Attributes:
        members: The indices of the channels, in the order of every array of shape (member, ...).
        offsets: (member,).
        mean: (lost,) the best fill.
        sites: (2, lost), what stands in for the rails of clipped samples; see `Rails`.
        residual: (member, time) the whitened remainders with that fill.
    """

    def __init__(
        self,
        observations: Sequence[Observation],
        whiteners: Mapping[int, Whitener],
        links: Mapping[int, Link],
        offsets: Floats | None = None,
        sites: Sequence[Floats] | None = None,
        is_rough: bool = False,
    ) -> None:
        self.members = list(whiteners)
        mine = [observations[channel] for channel in self.members]
        places = np.concatenate([each.places for each in mine])
        in_time = np.argsort(places, kind="stable")
        slots = np.split(np.argsort(in_time), np.cumsum([each.places.size for each in mine])[:-1])
        self._slots, places = dict(zip(self.members, slots, strict=True)), places[in_time]
        self._size = places.size
        self._rows = [_Rows(each, whiteners[each], links.get(each), places, self._slots) for each in self.members]

        span = max(rows.columns.shape[1] for rows in self._rows) - 1
        reach = np.arange(places.size) - np.searchsorted(places, places - span)
        band = np.zeros((places.size, reach.max(initial=0) + 1))
        for rows in self._rows:
            kernels.add_gram(band, rows.columns, rows.places, rows.slots)
        self._precision = Precision(band, reach)

        remainders = [_remainder(observations, channel, links.get(channel)) for channel in self.members]
        self.offsets = self._offsets(remainders, whiteners) if offsets is None else offsets[self.members]
        known = np.stack(
            [whiteners[c](r - mean) for c, r, mean in zip(whiteners, remainders, self.offsets, strict=True)]
        )

        shift = -self._correlate(known[:, None])
        side, rail = np.concatenate([[each.side, each.rail] for each in mine], axis=1)[:, in_time]
        self._rails, self.sites = None, np.zeros((2, places.size))
        if side.any():
            start = self.sites if sites is None else np.hstack([sites[channel] for channel in self.members])[:, in_time]
            self._rails = Rails(self._precision, shift[:, 0], side, rail, start, is_rough)
            self._precision, self.sites = self._rails.precision, self._rails.sites
        self.mean = self._rails.mean if self._rails else self._precision.solve(shift)[:, 0]
        self._known = known

    @property
    def residual(self) -> Floats:
        return self._known + self._superpose(self.mean[:, None], self._known.shape[1])[:, 0]

    def hidden(self, whitened: Floats) -> Floats:
        """The part of whitened signals (member, signal, time) that the lost samples alone can account for."""
        return self._superpose(self._precision.solve(self._correlate(whitened)), whitened.shape[-1])

    def draw(self, rngs: list[np.random.Generator]) -> Floats:
        """(draw, lost), one from each generator."""
        return self._rails.draw(rngs) if self._rails else self.mean + self._precision.deviations(rngs)

    def covariance_with(self, channel: int, weights: Floats) -> Floats:
        """Of one member's lost samples with their sums under these weights. Both arrays are (sum, its lost)."""
        right = np.zeros((self._size, len(weights)))
        right[self._slots[channel]] = weights.T
        return self._precision.solve(right)[self._slots[channel]].T

    def by_channel(self, lost: Floats) -> dict[int, Floats]:
        """Each member's part of an array of shape (..., lost)."""
        return {channel: lost[..., slots] for channel, slots in self._slots.items()}

    def _offsets(self, remainders: Sequence[Floats], whiteners: Mapping[int, Whitener]) -> Floats:
        count, samples = len(remainders), remainders[0].size
        whitened = np.zeros((count, 1 + count, samples))
        for row, (remainder, whitener) in enumerate(zip(remainders, whiteners.values(), strict=True)):
            whitened[row, [0, 1 + row]] = whitener(np.stack([remainder, np.ones(samples)]))
        seen = (whitened - self.hidden(whitened)).swapaxes(0, 1).reshape(1 + count, -1)
        gram = seen @ seen.T
        prior = np.diag(1e-2 + 1e-12 * gram.diagonal()[1:])
        return np.linalg.solve(gram[1:, 1:] + prior, gram[1:, 0]).astype(float)

    def _correlate(self, whitened: Floats) -> Floats:
        """Bᵀ·whitened, of shape (lost, signal)."""
        total = np.zeros((self._size, whitened.shape[1]))
        for rows, signals in zip(self._rows, whitened, strict=True):
            padded = np.concatenate([np.zeros((len(signals), rows.lead)), signals], axis=1)
            total[rows.slots] += kernels.correlate(rows.columns, rows.places, padded)
        return total

    def _superpose(self, amounts: Floats, samples: int) -> Floats:
        """B·amounts, of shape (member, signal, time)."""
        return np.stack(
            [
                kernels.superpose(rows.columns, rows.places, amounts[rows.slots], rows.lead + samples)[:, rows.lead :]
                for rows in self._rows
            ]
        )


class _Rows:
    """The rows of B that whiten one channel's remainder, at the lost samples of the channel and of its parents.

    Attributes:
        lead: How far a column starts before its sample.
        slots: Which of all the lost samples these are.
    """

    def __init__(
        self,
        channel: int,
        whitener: Whitener,
        link: Link | None,
        places: kernels.Indices,
        slots: Mapping[int, kernels.Indices],
    ) -> None:
        filters = {channel: IDENTITY}
        if link:
            filters = {p: -taps / link.scale for p, taps in zip(link.parents, link.taps, strict=True) if p in slots}
            itself = np.pad(IDENTITY / link.scale, link.taps.shape[1] // 2 if filters else 0)
            filters[channel] = itself + filters.get(channel, 0)
        self.lead = filters[channel].size // 2
        self.slots = np.sort(np.concatenate([slots[each] for each in filters]))
        self.places = places[self.slots]
        if len(filters) == 1:
            self.columns = whitener.columns(self.places, filters[channel])
            return
        self.columns = np.empty((self.slots.size, whitener.order + 1 + 2 * self.lead))
        for each, taps in filters.items():
            self.columns[np.searchsorted(self.slots, slots[each])] = whitener.columns(places[slots[each]], taps)


def _remainder(observations: Sequence[Observation], channel: int, link: Link | None) -> Floats:
    values = observations[channel].values
    return link.remainder(values, [observations[parent].values for parent in link.parents]) if link else values
