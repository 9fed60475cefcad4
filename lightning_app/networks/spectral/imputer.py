"""Inferring a record's spectrum, and drawing its lost samples."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from lightning_app.networks.imputer import Imputer, Progress, silent
from lightning_app.networks.locked import dropout_masks
from lightning_app.networks.spectral.refiner import Refiner
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.gaussian.conditioning import Conditional, Observation
from lightning_app.numerics.gaussian.evidence import evidence, first_guess
from lightning_app.numerics.gaussian.fields import perturbed, widened_at_peaks
from lightning_app.numerics.gaussian.flats import Flats
from lightning_app.numerics.gaussian.grid import FLOOR
from lightning_app.numerics.gaussian.stops import with_coda
from lightning_app.numerics.gaussian.whitening import MAX_ORDER, ORDER, Whitener
from lightning_app.numerics.record import Floats, Record, spans

SPECTRA = 32  # draw i comes from spectrum i mod SPECTRA, since one factorisation serves many draws
REALISATIONS = 4  # of the weights, shared among the spectra
MIN_OBSERVED, MIN_OBSERVED_SHARE = 32, 0.05
BAND_CELLS = 12_000_000  # of a matrix: what a longer filter, or another thread, may take the working set up to
_DRAW, _FIELDS, _MASKS, _EDGES = range(4)  # random streams
_THREADS = ThreadpoolController()


class SpectralImputer(Imputer):
    """A Bayesian recurrent network for the evolutionary spectrum, and exact draws given that spectrum.

    Args:
        channels: The width of the finest map.
        hidden: The units of the LSTM in each direction.
        passes: How often the spectrum is corrected. Each pass whitens the record better, and so sees deeper.
        dropout: The share of the LSTM's inputs and state that a weight realisation drops.
        spread: A factor on the uncertainty of ln S when drawing, for records that are unlike the simulations.
    """

    def __init__(
        self, channels: int = 32, hidden: int = 96, passes: int = 6, dropout: float = 0.05, spread: float = 1.0
    ) -> None:
        super().__init__()
        self.arguments = {
            "channels": channels,
            "hidden": hidden,
            "passes": passes,
            "dropout": dropout,
            "spread": spread,
        }
        self.hidden, self.passes, self.dropout, self.spread = hidden, passes, dropout, spread
        self.refiner = Refiner(channels, hidden, passes)

    def masks(self, count: int, rng: np.random.Generator) -> Tensor:
        """`count` weight realisations, each to be kept over all times and passes."""
        return dropout_masks(self._tensor(rng.random((4, count, self.hidden))), self.dropout)

    def kl(self, length_scale: float) -> Tensor:
        """The divergence from the prior N(0, 1/l²), up to a constant: l²/2 times each weight's expected square."""
        kept = {name: 1 - self.dropout if "weight_" in name else 1 for name, _ in self.named_parameters()}
        squares = [kept[name] * weight.square().sum() for name, weight in self.named_parameters()]
        return length_scale**2 / 2 * torch.stack(squares).sum()

    def forward(
        self, observations: Sequence[Observation], masks: Tensor, rng: np.random.Generator
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """The mean of ln S (batch, frame, knot) and the spreads of its error fields, after each pass."""
        mean, memory = self._tensor(np.stack([first_guess(observation) for observation in observations])), None
        for index in range(self.passes):
            features = self._evidence(observations, mean, rng)
            correction, spread, memory = self.refiner(features, index, masks, memory)
            mean = mean.detach().clamp(FLOOR, -FLOOR) + correction
            yield mean, spread

    def impute(self, record: Record, draws: Sequence[int], seed: int, progress: Progress = silent) -> Floats:
        ensemble, indices, done = np.tile(record.values, (len(draws), 1)), np.asarray(draws, int), 0.0
        if record.lost.any():
            _require_enough(record)
            flats = Flats(record)
            places = flats.start + np.flatnonzero(flats.moving.lost)
            wanted = np.isnan(flats.level[places])
            if wanted.any():
                for rows, filled in self._draws(flats.moving, indices, partial(record.rng, seed)):
                    ensemble[np.ix_(rows, places[wanted])] = filled[:, wanted]
                    progress(rows.size / indices.size)
                done = 1.0
            flats.fill(ensemble, (record.rng(seed, _EDGES, int(index)) for index in indices))
        progress(1 - done)
        return ensemble

    def _draws(
        self, record: Record, indices: np.ndarray, rng: Callable[..., np.random.Generator]
    ) -> Iterator[tuple[np.ndarray, Floats]]:
        """For each spectrum in turn: which of `indices` it serves, and their lost samples (draw, lost)."""
        observation = Observation.of(record)
        low, high = record.clip or (-np.inf, np.inf)
        least, most = np.where(observation.side > 0, high, -np.inf), np.where(observation.side < 0, low, np.inf)
        peak = np.inf if observation.side.any() else np.abs(observation.values).max()
        # A filter shorter than the gap cannot hold back its longest periods, and displacement would come out too large.
        affordable = BAND_CELLS // least.size
        order = max(ORDER, min(2 * int(np.diff(spans(record.lost)).max()), MAX_ORDER, affordable))

        def fill(spectrum: int) -> tuple[np.ndarray, Floats]:
            mean, spread = posteriors[spectrum // 2 % REALISATIONS]
            # Spectra come in pairs with opposite errors, which halves the noise of having so few.
            drawn = perturbed(mean, spread, (-1) ** spectrum * self.spread, peak, rng(_FIELDS, spectrum // 2))
            conditional = Conditional(observation, Whitener(drawn, record.values.size, order))
            rows = np.flatnonzero(indices % SPECTRA == spectrum)
            filled = conditional.draw([rng(_DRAW, int(index)) for index in indices[rows]])
            # Rounding can cross a rail.
            return rows, (observation.centre + observation.scale * filled).clip(least, most)

        # The matrices are small, so threads do better with a spectrum each than inside BLAS.
        threads = max(1, min(torch.get_num_threads(), 8, affordable // order))
        with _THREADS.limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
            inferred = self.posteriors(with_coda(observation), rng(_MASKS))
            posteriors = [(mean, widened_at_peaks(spread, record.clipped)) for mean, spread in inferred]
            yield from pool.map(fill, np.unique(indices % SPECTRA).tolist())

    @torch.inference_mode()
    def posteriors(self, observation: Observation, rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
        """The mean and spreads of ln S under each weight realisation.

        The passes before the last only look for a good whitener, and share the mean weights.
        """
        probes = np.random.default_rng(0)  # fixed, so that a change of scale or sign leaves the spectrum's shape alone
        masks = self.masks(REALISATIONS, rng).split(1, dim=1)
        mean, memory, last = self._tensor(first_guess(observation)[None]), None, self.passes - 1
        with torch.autocast(mean.device.type, enabled=False):
            for index in range(last):
                features = self._evidence([observation], mean, probes)
                correction, _, memory = self.refiner(features, index, torch.ones_like(masks[0]), memory)
                mean = (mean + correction).clamp(FLOOR, -FLOOR)
            features = self._evidence([observation], mean, probes)
            outputs = (self.refiner(features, last, mask, memory) for mask in masks)
            return [((mean + step)[0].double().cpu().numpy(), spread[0].cpu().numpy()) for step, spread, _ in outputs]

    def _evidence(self, observations: Sequence[Observation], mean: Tensor, rng: np.random.Generator) -> Tensor:
        """The linear algebra runs in float64 on the CPU, whatever the network's device and precision."""
        trials = mean.detach().cpu().double().numpy().clip(FLOOR, -FLOOR)
        return self._tensor(np.stack([evidence(*pair, rng) for pair in zip(observations, trials, strict=True)]))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.refiner.place).contiguous()


def _require_enough(record: Record) -> None:
    observed = record.values[~record.lost]
    needed = max(MIN_OBSERVED, int(np.ceil(MIN_OBSERVED_SHARE * record.values.size)))
    if observed.size < needed:
        raise InputError(
            f"only {observed.size:,} of {record.values.size:,} samples are observed, too few to infer a spectrum; "
            f"it takes {MIN_OBSERVED}, and {MIN_OBSERVED_SHARE:.0%} of the record"
        )
    if observed.min() == observed.max():
        raise InputError(f"every observed sample equals {observed[0]:g}, which says nothing about the lost ones")
