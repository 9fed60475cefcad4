"""Inferring a recording's spectra, and drawing its lost samples."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from lightning_app.networks.imputer import Imputer
from lightning_app.networks.papers.locked import dropout_masks
from lightning_app.networks.spectral.completion import MIN_OBSERVED, Completion
from lightning_app.networks.spectral.context import Scene
from lightning_app.networks.spectral.evidence import evidence, first_guess, pass_order
from lightning_app.networks.spectral.inference import infer
from lightning_app.networks.spectral.refiner import Refiner
from lightning_app.numerics.gaussian.fields import Belief
from lightning_app.numerics.gaussian.grid import FLOOR
from lightning_app.numerics.gaussian.posterior import Posterior
from lightning_app.numerics.gaussian.tracks import Track
from lightning_app.records import Floats, InputError, Progress, Record, Recording, silent

REALISATIONS = 4  # of the weights, shared among the spectra
SKIPPING = 0.65  # the share of training steps that leave out the early passes
MIN_OBSERVED_SHARE = 0.05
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

    joins_channels = True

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
        return dropout_masks(self.refiner.tensor(rng.random((4, count, self.hidden))), self.dropout)

    def kl(self, length_scale: float) -> Tensor:
        """The divergence from the prior N(0, 1/l²), up to a constant: l²/2 times each weight's expected square.

        A mask is 0 or 1/(1 - dropout), so it raises the expected square of the LSTM's weights by that factor.
        """
        kept = {name: 1 - self.dropout if "weight_" in name else 1 for name, _ in self.named_parameters()}
        squares = [weight.square().sum() / kept[name] for name, weight in self.named_parameters()]
        return length_scale**2 / 2 * torch.stack(squares).sum()

    def forward(self, scenes: Sequence[Scene], rng: np.random.Generator) -> tuple[list[Belief[Tensor]], Tensor]:
        """The belief after each pass, and the share of each cell that was seen in the last.

        They hold the channels of one scene after another, and all scenes have the same length.
        The early passes count for little in the loss, so most training steps save their gradients and leave them out.
        """
        counts = [len(scene.observations) for scene in scenes]
        masks = self.masks(len(scenes), rng)[:, np.repeat(np.arange(len(scenes)), counts)]
        skipped = self.passes // 2 if self.training and rng.random() < SKIPPING else 0
        trials = np.stack([first_guess(each) for scene in scenes for each in scene.observations])
        memory, sites, beliefs = None, None, []
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            for index in range(self.passes):
                # The linear algebra runs in float64 on the CPU, whatever the network's device and precision.
                with _THREADS.limit(limits=1, user_api="blas"):
                    found = evidence(scenes, trials, rng, sites, pass_order(index, self.passes), pool.map)
                with torch.no_grad() if index < skipped else nullcontext():
                    change, memory = self.refiner(self.refiner.inputs(found), index, masks, memory)
                beliefs.append(change._replace(centre=self.refiner.tensor(trials) + change.centre))
                trials, sites = beliefs[-1].centre.detach().cpu().double().numpy().clip(FLOOR, -FLOOR), found.sites
        return beliefs[skipped:], self.refiner.tensor(found.seen)

    def posterior(self, scene: Scene, rng: np.random.Generator) -> Posterior:
        """The scene's spectra and links, under weight realisations drawn with `rng`."""
        return infer(self.refiner, scene, self.masks(REALISATIONS, rng), self.spread)

    def impute(self, record: Record, draws: Sequence[int], seed: int, progress: Progress = silent) -> Floats:
        ensemble = np.tile(record.values, (len(draws), 1))
        (ensemble[:, record.lost],) = self.fill(Recording((record,)), draws, seed, progress)
        return ensemble

    def fill(self, recording: Recording, draws: Sequence[int], seed: int, progress: Progress = silent) -> list[Floats]:
        """Complete all channels together. Their order in the recording changes nothing."""
        order = sorted(range(len(recording)), key=lambda number: recording.channels[number].fingerprint)
        records = [recording.channels[number] for number in order]
        tracks = [Track(r.values, *r.rails, recording.places[n].start) for n, r in zip(order, records, strict=True)]
        for track in tracks:
            _require_enough(track)
        if not len(draws) or not any(track.places.size for track in tracks):
            progress(1.0)
            return [np.empty((len(draws), record.lost.sum())) for record in recording]

        entropy = np.random.SeedSequence([seed, *(record.fingerprint for record in records)]).generate_state(4)
        streams = partial(_stream, entropy)
        completion = Completion(self.posterior, np.asarray(draws, int), streams, recording.dt_s)
        with _THREADS.limit(limits=1, user_api="blas"):
            fills = completion(tracks, progress)
        for values, track in zip(fills, tracks, strict=True):
            _hold_beyond_rails(values, track)
        return [fills[place] for place in np.argsort(order)]


def _stream(entropy: np.ndarray, *key: int) -> np.random.Generator:
    # One array is much quicker for NumPy to take in than a list and a spawn key.
    return np.random.default_rng(np.array([*key, *entropy], np.uint32))


def _require_enough(track: Track) -> None:
    if not track.places.size:
        return
    observed = track.values[~track.lost]
    needed = max(MIN_OBSERVED, int(np.ceil(MIN_OBSERVED_SHARE * track.values.size)))
    if observed.size < needed:
        raise InputError(
            f"only {observed.size:,} of {track.values.size:,} samples are observed, too few to infer a spectrum; "
            f"it takes {MIN_OBSERVED}, and {MIN_OBSERVED_SHARE:.0%} of the record"
        )
    if observed.min() == observed.max():
        raise InputError(f"every observed sample equals {observed[0]:g}, which says nothing about the lost ones")


def _hold_beyond_rails(fills: Floats, track: Track) -> None:
    """Rounding can cross a rail."""
    values, low, high = (part[track.lost] for part in (track.values, track.low, track.high))
    fills.clip(np.where(values >= high, high, -np.inf), np.where(values <= low, low, np.inf), out=fills)
