"""The default method's evidence and loss, on batches of simulations."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from lightning_app.networks.spectral.context import Scene
from lightning_app.networks.spectral.evidence import evidence, first_guess
from lightning_app.networks.spectral.examples import example
from lightning_app.networks.spectral.gabor import band_power
from lightning_app.networks.spectral.likelihood import record_nll
from lightning_app.networks.spectral.summaries import summary_score
from lightning_app.numerics.gaussian.fields import SCALES, Belief
from lightning_app.numerics.gaussian.grid import KNOTS, frame_count
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.simulators.broad import Broad
from lightning_app.records import Record

SAMPLES = 200


def test_the_gabor_banks_give_white_noise_unit_power_and_a_tone_its_own_knot():
    noise = band_power(np.random.default_rng(0).standard_normal((200, 4000)), 4000)
    assert noise[:, 60:-60].mean(1) == pytest.approx(1, abs=0.1)
    for knot in (3, 20, 46):
        tone = np.sin(2 * np.pi * KNOTS[knot] * np.arange(4000))
        assert band_power(tone[None], 4000)[0, 125].argmax() == knot


def test_the_evidence_does_not_depend_on_the_threads_that_share_it():
    simulator, rngs = Broad(max_samples=550), np.random.default_rng(0).spawn(8)
    scenes, spectra = zip(*(example(simulator.simulate(rng), 500, rng) for rng in rngs), strict=True)
    observations = [each for scene in scenes for each in scene.observations]
    assert len(observations) > len(scenes) and any(each.side.any() for each in observations)
    trials = np.concatenate(spectra)
    with ThreadPoolExecutor(3) as pool:
        plain, shared = (evidence(scenes, trials, np.random.default_rng(0), run=run) for run in (map, pool.map))
    assert all(np.array_equal(*pair) for pair in zip(plain[:5], shared[:5], strict=True))
    assert [model.mean.size for model in shared.conditionals] == [each.places.size for each in observations]


def test_the_first_guess_is_whitened_as_well_without_memory():
    values = np.random.default_rng(0).standard_normal(SAMPLES)
    values[50:90] = np.nan
    scene = Scene((Observation.of(Record(values, 0.01, (-1.5, 1.5))),))
    trial = first_guess(scene.observations[0])[None]
    short, long = (evidence([scene], trial, np.random.default_rng(0), order=order).own for order in (1, 128))
    assert short == pytest.approx(long, abs=1e-3)


def batch(counts):
    """A belief, a truth and scenes. A channel is the same in every batch that has it."""
    observation = Observation.of(Record(np.r_[np.nan, np.sin(np.arange(1, SAMPLES))], 0.01))
    shape = (sum(counts), frame_count(SAMPLES), KNOTS.size)
    centre, skew, truth, spread, loading = (
        torch.tensor(np.random.default_rng(seed).uniform(0.1, 0.8, shape + (len(SCALES),) * (seed > 2)))
        for seed in range(5)
    )
    return Belief(centre, skew, spread, loading), truth, [Scene((observation,) * count) for count in counts]


def test_the_likelihood_of_a_batch_is_the_mean_of_its_recordings():
    belief, truth, scenes = batch([2, 2, 2])
    parts = [slice(first, first + 2) for first in (0, 2, 4)]
    each = [record_nll([Belief(*(field[part] for field in belief))], truth[part], scenes[:1]) for part in parts]
    assert record_nll([belief], truth, scenes).item() == pytest.approx(np.mean(each))


def test_the_loss_calls_no_more_operations_for_a_larger_batch():
    def operations(counts):
        belief, truth, scenes = batch(counts)
        with torch.profiler.profile() as profile:
            record_nll([belief] * 3, truth, scenes)
            summary_score(belief, belief.skew, truth, counts, np.random.default_rng(0))
        return sum(event.cpu_parent is None for event in profile.events())

    operations([2, 1, 3])  # fills the caches
    assert operations([2, 1, 3] * 4) == operations([2, 1, 3]) > 100
