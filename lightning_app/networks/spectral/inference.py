"""From damaged channels to the posterior of their spectra and links, pass by pass."""

import copy
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from lightning_app.networks.spectral.calibration import calibrated
from lightning_app.networks.spectral.context import Scene
from lightning_app.networks.spectral.evidence import Evidence, evidence, first_guess, pass_order
from lightning_app.networks.spectral.refiner import Refiner
from lightning_app.numerics.gaussian.failures import link_fails
from lightning_app.numerics.gaussian.fields import Belief
from lightning_app.numerics.gaussian.grid import FLOOR, RANGE, SHARE, log_power
from lightning_app.numerics.gaussian.links import Fit, Pair, find_links, long_linked, refitted, worth_turning
from lightning_app.numerics.gaussian.posterior import Posterior, evidence_order
from lightning_app.numerics.gaussian.resonances import drive_gain, find_mode, mode_link, refitted_mode
from lightning_app.records import Floats

DEEPEST = 14.0  # how far in ln S a remainder may lie below its channel; further, and the channels' system is singular
MODE_SPREAD = 2.0  # on the spread of what drives a mode, which training never showed the network
LINKED_SPREAD = 0.7  # on that of channels with long links, whose bands were otherwise too wide


@torch.inference_mode()
def infer(refiner: Refiner, scene: Scene, masks: Tensor, spread: float) -> Posterior:
    """The posterior under the weight realisations `masks` (4, realisation, hidden), with `spread` times its spread.

    The realisations differ in the last pass. Those before it only look for good whiteners, with the mean weights.
    Halfway, the channels are tried for links; if there are any, the passes begin again for the remainders.
    If not, the next pass changes no score, and is left out unless it is the last but one.
    A link that fails beside a gap would fail in it, so the search is made again without it.
    Some links fit far better in one direction than in the other, and are tried in both.
    """
    search, last = _Search(refiner, scene), len(refiner.place) - 1
    halfway = (last + 1) // 2
    with torch.autocast(refiner.place.device.type, enabled=False):
        for index in range(halfway):
            search.correct(index)
        onwards = halfway + 1 if halfway < last - 1 else halfway

        def finished(barred: Collection[Pair], turned: Sequence[int] = ()) -> tuple[Posterior, set[Pair]]:
            linked = search.copy()
            for index in range(min(1, halfway) if linked.link(barred, turned) else onwards, last):
                linked.correct(index)
            return linked.posterior(last, masks, spread), linked.disagreeing()

        barred: set[Pair] = set()
        posterior, failed = finished(barred)
        while failed:
            barred |= failed
            posterior, failed = finished(barred)
        if turned := worth_turning(scene.observations, posterior.fits):
            other, failed = finished(barred, turned)
            return posterior if failed else min(posterior, other, key=_entropy)
        return posterior


class _Search:
    """The trial spectra and links, and what the recording says of them."""

    def __init__(self, refiner: Refiner, scene: Scene) -> None:
        self._refiner, self._scene = refiner, scene
        self._rng = np.random.default_rng(0)  # fixed, so that neither the seed nor the scale changes the spectra
        self._trials = np.stack([first_guess(observation) for observation in scene.observations])
        self._least = np.full(self._trials.shape, FLOOR)
        self._memory: Tensor | None = None
        self._fits: dict[int, Fit] = {}
        self._sites: list[Floats] | None = None
        self._looks = 0
        self._look()

    def copy(self) -> Self:
        other = copy.copy(self)
        other._trials, other._least = self._trials.copy(), self._least.copy()
        return other

    def correct(self, index: int) -> None:
        """One pass of the network, and one step of stochastic EM for the links."""
        masks = self._refiner.place.new_ones(4, len(self._trials), self._refiner.onwards.hidden)
        change, self._memory = self._refiner(self._refiner.inputs(self._found), index, masks, self._memory)
        self._trials = (self._trials + _array(change.centre)).clip(self._least, -FLOOR)
        if self._fits:
            filled = self._filled([model.draw([self._rng])[0] for model in self._found.conditionals])
            self._fits = {child: self._refitted(child, filled) for child in self._fits}
        self._look()

    def link(self, barred: Collection[Pair], turned: Sequence[int]) -> bool:
        """Find the links among the channels, and the modes of those that have none. Say whether there are any."""
        observations, models = self._scene.observations, self._found.conditionals
        filled = self._filled([model.mean for model in models])
        whitened = np.concatenate([model.residual for model in models])
        self._fits = find_links(observations, self._found.whiteners, filled, whitened, barred, turned)
        for channel, observation in enumerate(observations):
            if fit := self._fits.get(channel):
                self._least[channel] = (self._trials[channel] - 2 * np.log(fit.link.scale) - DEEPEST).clip(
                    FLOOR, -FLOOR
                )
            elif mode := find_mode(observation, filled[channel], whitened[channel]):
                own, gain = self._trials[channel], drive_gain(mode[0])
                variance = float(np.exp(log_power(own + gain)).mean())
                gain -= np.log(variance)
                # The mode's filter and the whitener's, one after the other, must span no more than either could.
                self._least[channel] = (own.max(1, keepdims=True) - RANGE + gain).clip(FLOOR, -FLOOR)
                self._trials[channel] = (own + gain).clip(self._least[channel], -FLOOR)
                self._fits[channel] = Fit.sure(mode_link(channel, *mode, filled[channel], np.sqrt(variance)))
        if self._fits:
            self._look()
        return bool(self._fits)

    def posterior(self, index: int, masks: Tensor, spread: float) -> Posterior:
        inputs, beliefs = self._refiner.inputs(self._found), []
        skips = self._refiner.encode(inputs, index, self._memory)
        factors = spread * np.array([MODE_SPREAD if self._has_mode(each) else 1 for each in range(len(self._trials))])
        factors[long_linked(self._fits)] *= LINKED_SPREAD
        # The LSTM's steps cost the same for any small batch, so the realisations go through it together.
        lowest, each_masks = skips[-1].repeat(masks.shape[1], 1, 1, 1), masks.repeat_interleave(len(self._trials), 1)
        for recurrent in self._refiner.along_time(lowest, each_masks).split(len(self._trials)):
            change, _ = self._refiner.decode(inputs, skips, recurrent)
            centre, skew, spreads, loading = map(_array, change)
            belief = Belief(self._trials + centre, skew, factors[:, None, None, None] * spreads, loading)
            beliefs.append(calibrated(belief, self._scene.observations))
        models, offsets = self._found.conditionals, np.zeros(len(self._trials))
        for model in models:
            offsets[model.members] = model.offsets
        best = self._by_channel([model.mean for model in models])
        return Posterior(self._scene.observations, beliefs, self._least, self._fits, offsets, best, self._found.sites)

    def disagreeing(self) -> set[Pair]:
        """The channels of the links that fail beside a gap, in pairs."""
        links = {child: fit.link for child, fit in self._fits.items() if not self._has_mode(child)}
        filled = self._filled([model.mean for model in self._found.conditionals])
        failed = [child for child, link in links.items() if link_fails(link, child, self._scene.observations, filled)]
        return {frozenset((child, parent)) for child in failed for parent in links[child].parents}

    def _has_mode(self, channel: int) -> bool:
        return channel in self._fits and self._fits[channel].link.parents == (channel,)

    def _refitted(self, child: int, filled: Floats) -> Fit:
        fit, whitener = self._fits[child], self._found.whiteners[child]
        if self._has_mode(child):
            return Fit.sure(refitted_mode(fit.link, whitener, filled[child]))
        return refitted(fit, self._scene.observations, child, whitener, filled)

    def _look(self) -> None:
        scene = replace(self._scene, links={child: fit.link for child, fit in self._fits.items()})
        order = min(evidence_order(scene.observations, scene.links), pass_order(self._looks, len(self._refiner.place)))
        self._looks += 1
        self._found: Evidence = evidence([scene], self._trials, self._rng, self._sites, order)
        self._sites = self._found.sites

    def _by_channel(self, fills: Sequence[Floats]) -> list[Floats]:
        """From a fill for each of the conditionals."""
        parts = (model.by_channel(fill) for model, fill in zip(self._found.conditionals, fills, strict=True))
        merged = {channel: fill for part in parts for channel, fill in part.items()}
        return [merged[channel] for channel in sorted(merged)]

    def _filled(self, fills: Sequence[Floats]) -> Floats:
        pairs = zip(self._scene.observations, self._by_channel(fills), strict=True)
        return np.stack([observation.filled(fill) for observation, fill in pairs])


def _entropy(posterior: Posterior) -> float:
    """Twice that of one sample of every channel, up to a constant. The better model leaves less to chance."""
    scales = [fit.link.scale for fit in posterior.fits.values()]
    return (posterior.beliefs[0].centre @ SHARE).mean(1).sum() + 2 * np.log(scales).sum()


def _array(tensor: Tensor) -> Floats:
    return tensor.cpu().float().numpy()
