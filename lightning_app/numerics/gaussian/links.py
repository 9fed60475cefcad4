"""Finding which channels explain each other's waveform, by Bayesian regression under the whitener.

Each filter is a sum of bumps of several widths, so that low frequencies get long lags for few coefficients. The
prior variance of each parent's bumps of each width is set by the evidence, which takes it to zero for a parent that
explains nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy import fft, linalg

from lightning_app.numerics.gaussian.conditioning import Conditional, Link, groups
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.records import Floats

MAX_PARENTS = 6
MAX_GROUP = 12  # channels drawn in one system, whose cost grows as the cube of their number
LINK_GAIN, PARENT_GAIN = 5.0, 0.7  # in ln evidence: what a link must bring in all, and each of its parents
MIN_SCALE = 1e-3  # of a remainder; a copy of a channel would leave none
DOUBT = 2.4  # on the filters' spread: real ones drift, and a fitted remainder is smaller than a predicted one
GAIN_DOUBT = 0.25  # of a link's gain in a gap, over the remainder's size: what is left is in part a gain that drifts
_BUMPS = np.arange(-4, 5)
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Fit:
    """The posterior of a link. `root` is (parent, lag, coefficient), a square root of the taps' covariance."""

    link: Link
    root: Floats

    @classmethod
    def sure(cls, link: Link) -> Self:
        return cls(link, np.zeros((*link.taps.shape, 0)))

    def drawn(self, sign: int, rng: np.random.Generator) -> Link:
        return replace(self.link, taps=self.link.taps + sign * self.root @ rng.standard_normal(self.root.shape[-1]))


def find_links(
    observations: Sequence[Observation], whiteners: Sequence[Whitener], filled: Floats, whitened: Floats
) -> dict[int, Fit]:
    """For each damaged channel, its link to the channels before it, if any of them explains it.

    Args:
        observations: In an order that has the complete channels first.
        whiteners: Of each channel on its own.
        filled: (channel, time), each with its own best fill.
        whitened: (channel, time), the same through the whiteners.
    """
    fits: dict[int, Fit] = {}
    reach = _basis(observations[0].dt_s).shape[1] // 2
    spectra = fft.rfft(whitened, fft.next_fast_len(whitened.shape[1] + reach, real=True))
    for child in range(1, len(observations)):
        if not observations[child].places.size:
            continue
        correlation = fft.irfft(spectra[:child] * spectra[child].conj())[:, np.arange(-reach, reach + 1)]
        likely = np.argsort(-(correlation**2).sum(1), kind="stable")
        parents = _affordable(likely.tolist(), observations, {each: fit.link for each, fit in fits.items()})
        if parents and (fit := fitted(observations, child, parents, whiteners[child], filled)):
            remainder = fit.link.remainder(filled[child], [filled[parent] for parent in fit.link.parents])
            scale = max(float(np.delete(remainder, observations[child].places).std()), MIN_SCALE)
            fits[child] = replace(fit, link=replace(fit.link, scale=scale))
    return fits


def _affordable(likely: list[int], observations: Sequence[Observation], links: dict[int, Link]) -> tuple[int, ...]:
    """The first few candidates that do not make the child's group too large."""
    group_of = {channel: set(members) for members in groups(observations, links) for channel in members}
    parents: list[int] = []
    joined: set[int] = set()
    for candidate in likely:
        grown = joined | group_of[candidate] if observations[candidate].places.size else joined
        if len(grown) < MAX_GROUP and len(parents) < MAX_PARENTS:
            parents, joined = [*parents, candidate], grown
    return tuple(parents)


def fitted(
    observations: Sequence[Observation],
    child: int,
    parents: tuple[int, ...],
    whitener: Whitener,
    filled: Floats,
    scale: float | None = None,
) -> Fit | None:
    """Regress a channel on its parents, as `filled` (channel, time) has them. Its own gaps are integrated out.

    Given the `scale` of an earlier fit, every parent stays. Otherwise those that gain too little are dropped,
    and the result is None if the rest do too.
    """
    basis = _basis(observations[child].dt_s)
    reach = basis.shape[1] // 2
    extended = np.pad(filled[list(parents)], ((0, 0), (reach, reach)), "reflect", reflect_type="odd")
    lagged = np.lib.stride_tricks.sliding_window_view(extended, filled.shape[1], axis=1)[:, ::-1]
    signals = np.concatenate([np.ones((1, filled.shape[1])), filled[None, child], *(basis @ each for each in lagged)])
    whitened = whitener(signals)
    alone = Conditional([observations[child]], {0: whitener}, {}, np.zeros(1))
    seen = whitened - alone.hidden(whitened[None])[0]
    gram = seen @ seen.T
    gram = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / (gram[0, 0] + 1e-2)  # the offset is free

    count = filled.shape[1] - observations[child].places.size
    mean, root, gains = _regression(gram, count, len(parents))
    kept = np.flatnonzero(gains > PARENT_GAIN) if scale is None else np.arange(len(parents))
    if scale is None and gains[kept].sum() < LINK_GAIN:
        return None
    if kept.size < len(parents):
        rows = np.r_[0, 1 + np.arange(mean.size).reshape(mean.shape)[kept].ravel()]
        mean, root, _ = _regression(gram[np.ix_(rows, rows)], count, kept.size)

    # The regression took the parents' fills for observations.
    observed = 1 - np.mean([observations[parents[each]].places.size for each in kept]) / filled.shape[1]
    beyond = np.stack([extended[kept, :reach], extended[kept, -reach:]], axis=1)
    link = Link(tuple(parents[each] for each in kept), mean @ basis, beyond, scale or 1.0)
    # By the remainder's whitened share: its plain one would swamp a band in which the channels agree closely.
    gain = GAIN_DOUBT * min(link.scale * np.sqrt(count / gram[0, 0]), 1) * link.taps[..., None]
    return Fit(link, np.concatenate([DOUBT / np.sqrt(observed) * basis.T @ root, gain], axis=-1))


def _regression(gram: Floats, count: int, parents: int) -> tuple[Floats, Floats, Floats]:
    """MacKay's evidence updates, from the Gram matrix of the target and then the regressors.

    Returns:
        The mean (parent, bump), a root of the covariance (parent, bump, coefficient), and each parent's gain.
    """
    total, moments, normal = gram[0, 0], gram[0, 1:], gram[1:, 1:]
    variance, noise = np.full(moments.size // _BUMPS.size, 0.1), total / count
    for _ in range(_ROUNDS):
        spread = np.sqrt(variance).repeat(_BUMPS.size)
        precision = spread[:, None] * normal * spread / noise
        precision[np.diag_indices_from(precision)] = 1 + (1 + 1e-12) * precision.diagonal()
        root = linalg.lapack.dtrtri(linalg.cholesky(precision, check_finite=False))[0]
        standard = root @ (root.T @ (spread * moments)) / noise
        mean, determined = spread * standard, 1 - (root**2).sum(1)
        # The half that is added is a prior that prefers no link.
        variance = (mean**2).reshape(variance.size, -1).sum(1) / (determined.reshape(variance.size, -1).sum(1) + 0.5)
        left = max(total - 2 * mean @ moments + mean @ normal @ mean, 1e-8 * total)
        noise = left / max(count - determined.sum(), count / 4)

    gains = []
    for part, rows in zip(standard.reshape(parents, -1), root.reshape(parents, -1, mean.size), strict=True):
        factor = linalg.qr(rows.T, mode="r")[0][: part.size]  # Savage and Dickey's ratio of densities at zero
        distance = linalg.solve_triangular(factor, part, trans="T")
        gains.append(distance @ distance / 2 + np.log(np.abs(factor.diagonal())).sum())
    return mean.reshape(parents, -1), (spread[:, None] * root).reshape(parents, -1, mean.size), np.array(gains)


@cache
def _basis(dt_s: float) -> Floats:
    """(bump, lag): nine bumps of each width, weaker at longer lags. Fast rates get one width more."""
    widths = (1, 2, 4) if dt_s > 0.0075 else (1, 2, 4, 8)
    lags = np.arange(-5 * widths[-1], 5 * widths[-1] + 1)
    offsets = [lags / width - _BUMPS[:, None] for width in widths]
    bumps = np.stack([offsets[0] == 0, *(np.exp(-(offset**2)) for offset in offsets[1:])])
    bumps = bumps / bumps.sum(-1, keepdims=True) / np.hypot(1, _BUMPS / 2)[:, None]
    return bumps.reshape(-1, lags.size)
