"""Drawing from both sides of each gap, with a network that looks only backwards.

A network that gives the next sample's mean and noise level is a model of the whole record, under which the samples
after a gap are evidence too. Round a completed record it is an autoregression that changes in time: its coefficients
are the gradient of the mean with respect to the window. The lost samples of an autoregression are jointly Gaussian,
and can be drawn exactly. So a chain takes turns: it linearises one realisation of the weights round its last draw,
corrects that autoregression by the record's own spectrum, and draws again.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, islice

import numpy as np
import torch
from scipy import ndimage, special
from torch import Tensor
from torch.nn.functional import conv1d, pad

from lightning_app.networks.papers import record_spectrum
from lightning_app.networks.papers.autoregression import BlockConditional
from lightning_app.networks.papers.predictor import Predictor, Scaled
from lightning_app.records import Floats, Mask, Progress

# A linearisation costs about as much as one of the papers' draws, so the draws share CHAINS · KEPT_TURNS of them. They
# go round these in sets of DRAWS_IN_SET, chain by chain, so that a few draws need few.
CHAINS, WARM_UP, KEPT_TURNS, DRAWS_IN_SET = 4, 6, 5, 5
# In observed samples: how often the network is linearised, and the standard deviations of the averages over time.
# One window's gradient is too noisy to use alone, and would make each turn's draws rougher than the last.
STRIDE, COEFFICIENT_SMOOTHING, NOISE_SMOOTHING = 4, 12, 6
# Spreads of two random factors, in ln, which change over about DRIFT samples. One is on each draw's noise, for the
# likelihood's heavy tails. The other is on the record's scale, which across a gap is only interpolated; it builds up
# over RAMP samples from the gap's edges.
NOISE_SPREAD, SCALE_SPREAD, DRIFT, RAMP = 0.3, 0.25, 16, 10
# A weak prior that keeps a nearly unstable autoregression from running away: the precision of a lost sample, at
# these distances from the nearest observed one.
FAR_SAMPLES, FAR_PRECISION = (25, 75), (1e-3, 0.02)
BATCH_SAMPLES = 50_000  # of all the chains that run together on a CPU


def draw(network: Predictor, record: Scaled, draws: Sequence[int], progress: Progress) -> Tensor:
    """(draw, lost). Draw k comes from a fixed turn of a fixed chain, and nothing in the loops waits for the device."""
    sampler, indices = _Sampler(network, record), np.asarray(draws)
    chain_of, turn_of = np.divmod(indices // DRAWS_IN_SET % (CHAINS * KEPT_TURNS), KEPT_TURNS)
    chains, turns = np.unique(chain_of), WARM_UP + turn_of.max() + 1
    together = max(1, BATCH_SAMPLES * (1 if network.log_noise.is_cpu else 20) // sampler.size)
    fills = sampler.known.new_empty(indices.size, sampler.lost.size)
    for first in range(0, len(chains), together):
        some = chains[first : first + together].tolist()
        for turn, conditional in enumerate(islice(sampler.turns([record.rng(chain) for chain in some]), turns)):
            rows = [np.flatnonzero((chain_of == chain) & (turn_of == turn - WARM_UP)) for chain in some]
            if any(map(len, rows)):
                rngs = [[record.rng(CHAINS + index) for index in indices[each].tolist()] for each in rows]
                for each, values in zip(rows, sampler.fills(conditional, rngs), strict=True):
                    fills[network.tensor(each, torch.long)] = values[: each.size]
            progress(len(some) / len(chains) / turns)
    return fills


class _Sampler:
    """Works on the samples near a loss alone, joined end to end behind a lead of unknown ones."""

    def __init__(self, network: Predictor, record: Scaled) -> None:
        self.network = network
        self.dtype = torch.float32 if network.log_noise.is_mps else torch.float64
        lost, lead = np.isnan(record.values), network.window
        near = ndimage.maximum_filter1d(lost, 2 * (2 * network.window + 3 * COEFFICIENT_SMOOTHING) + 1)
        values = np.pad(record.values[near], (lead, 0), constant_values=np.nan)
        lower = np.pad(record.lower[near], (lead, 0), constant_values=-np.inf)
        upper = np.pad(record.upper[near], (lead, 0), constant_values=np.inf)
        unknown, time = np.isnan(values), np.arange(values.size)
        observed, places = time[~unknown], time[lead:][unknown[lead:]]
        anchors = observed[::STRIDE]
        between = np.interp(time, anchors, np.arange(anchors.size))
        self.size, self.lead = values.size, lead
        distance = ndimage.distance_transform_edt(unknown)
        self.depth = (distance[places] - 1).clip(0, RAMP) / RAMP
        self.depth *= np.isinf(lower[places]) & np.isinf(upper[places])
        self.lost = places
        in_record = np.pad(np.flatnonzero(near), (lead, 0), constant_values=-1 - lead)
        unbroken = np.pad(in_record[lead:] - in_record[:-lead] == lead, (lead, 0))

        self.unbroken = network.tensor(unbroken, torch.bool)  # where the window spans no join, and none of the lead
        self.unknown = network.tensor(unknown, torch.bool)
        self.places = network.tensor(places, torch.long)
        self.windows = network.tensor(anchors[:, None] + np.arange(-network.window, 0), torch.long)
        self.before, self.after = (network.tensor(edge(between), torch.long) for edge in (np.floor, np.ceil))
        self.share_after = self._tensor(between % 1)
        self.known = self._tensor(np.nan_to_num(values))
        self.start = self._tensor(np.interp(time, observed, values[observed]).clip(lower, upper))
        self.lower, self.upper = self._tensor(lower), self._tensor(upper)
        precision, pull = _clipping_factor(lower, upper)
        self.precision = self._tensor(precision + np.interp(distance, FAR_SAMPLES, FAR_PRECISION))
        self.pull = self._tensor(pull)

    def turns(self, rngs: Sequence[np.random.Generator]) -> Iterator[BlockConditional]:
        """The chains' distributions at each turn, without end."""
        state, lost_share = self.start.expand(len(rngs), -1), self.lost.size / self.size
        for turn in count():
            taps = self._linearised(state, self.network.masks(rngs))
            if turn:  # the straight lines of the start are no evidence
                taps = record_spectrum.corrected(self.network, taps, state, self.unbroken, lost_share, rngs)
            conditional = BlockConditional(taps, self.known, self.unknown, self.precision, self.pull)
            yield conditional
            # Plain noise carries a chain on. With heavy tails it would grow rougher at every turn.
            state = self._drawn(conditional, np.stack([rng.standard_normal((1, self.size)) for rng in rngs]))[:, 0]

    def fills(self, conditional: BlockConditional, rngs: Sequence[Sequence[np.random.Generator]]) -> Tensor:
        """(chain, draw, lost), one from each generator. A chain with fewer draws than the others is padded."""
        noise = np.zeros((3, len(rngs), max(map(len, rngs)), self.size))
        for chain, own in enumerate(rngs):
            for place, rng in enumerate(own):
                noise[:, chain, place] = rng.standard_normal((3, self.size))
        level, scale = ndimage.gaussian_filter1d(noise[1:], DRIFT) * np.sqrt(2 * np.sqrt(np.pi) * DRIFT)
        drawn = self._drawn(conditional, noise[0] * np.exp(NOISE_SPREAD * level))
        return drawn[..., self.places] * self._tensor(np.exp(SCALE_SPREAD * self.depth * scale[..., self.lost]))

    def _drawn(self, conditional: BlockConditional, noise: Floats) -> Tensor:
        drawn = conditional.draws(self._tensor(noise))
        # A draw that falls short of its clipping level is mirrored in it.
        drawn = torch.maximum(drawn, 2 * self.lower - drawn)
        return torch.minimum(drawn, 2 * self.upper - drawn)

    def _linearised(self, state: Tensor, masks: Tensor) -> Tensor:
        """(chain, time, window + 1): the taps, oldest sample first, whose output is the noise at a level of 1."""
        network, contexts = self.network, state[:, self.windows].float()
        anchors, slopes, levels = contexts.shape[1], [], []
        together = max(1, network.rows_per_call // anchors)
        for some, their_masks in zip(contexts.split(together), masks.split(together), strict=True):
            rows = some.flatten(0, 1).split(network.rows_per_call)
            row_masks = their_masks[:, None].expand(-1, anchors, -1, -1).flatten(0, 1).split(network.rows_per_call)
            for context, own in zip(rows, row_masks, strict=True):
                # cuDNN's recurrent layers, which a user's network may have, give gradients only in training mode.
                with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
                    context = context.detach().requires_grad_()
                    mean, log_noise = network.predict(context, own, torch.zeros_like(context[:, :1]))
                    slopes += torch.autograd.grad(mean.sum(), context)
                levels.append(log_noise.detach())
        coefficients = self._at_all_times(torch.cat(slopes).view_as(contexts), COEFFICIENT_SMOOTHING)
        log_noise = self._at_all_times(torch.cat(levels).view(len(state), anchors, 1), NOISE_SMOOTHING)
        taps = pad(-coefficients, (0, 1), value=1) * torch.exp(-log_noise)
        taps[:, : self.lead, :-1].zero_()  # nothing is known of the lead but its scale
        taps[:, : self.lead, -1].fill_(1)
        return taps

    def _at_all_times(self, at_anchors: Tensor, smoothing: float) -> Tensor:
        """(chain, time, feature), averaged over neighbouring anchors and interpolated between them."""
        width = smoothing / STRIDE
        reach = round(3 * width)
        weights = torch.exp(-((torch.arange(-reach, reach + 1, device=at_anchors.device) / width) ** 2) / 2).float()
        rows = at_anchors.mT.reshape(-1, 1, at_anchors.shape[1])
        average = partial(conv1d, weight=weights.view(1, 1, -1), padding=reach)
        smooth = (average(rows) / average(torch.ones_like(rows[:1]))).view_as(at_anchors.mT).mT.to(self.dtype)
        return smooth[:, self.before].lerp(smooth[:, self.after], self.share_after[:, None])

    def _tensor(self, array: Floats) -> Tensor:
        return self.network.tensor(array, self.dtype)


def _clipping_factor(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """For each sample, the precision and the precision times the mean of a Gaussian factor that stands for clipping.

    The factor gives a standard normal the mean and variance that it has beyond the clipping level. A run of clipped
    samples moves as one, so it shares one such factor.
    """
    side = np.isfinite(lower).astype(float) - np.isfinite(upper)
    clipped: Mask = side != 0
    level = np.where(side > 0, lower, -upper)[clipped]
    mean = np.sqrt(2 / np.pi) / special.erfcx(level / np.sqrt(2))
    variance = np.maximum(1 + level * mean - mean**2, 1e-4)
    runs, _ = ndimage.label(clipped)
    length = np.bincount(runs)[runs[clipped]]
    precision, pull = np.zeros((2, lower.size))
    precision[clipped], pull[clipped] = (1 / variance - 1) / length, side[clipped] * mean / variance / length
    return precision, pull
