"""The draws agree with the whole record's long periods."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal

from lightning_app.networks.checkpoints import load_imputer
from lightning_app.numerics.gaussian import long_periods
from lightning_app.numerics.gaussian.conditioning import Conditional, Link
from lightning_app.numerics.gaussian.fields import SCALES, Belief, fields
from lightning_app.numerics.gaussian.grid import KNOTS, frame_count
from lightning_app.numerics.gaussian.links import Fit
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.posterior import Posterior
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.numerics.scoring.scores import covered
from lightning_app.records import Record

DT_S = 0.01
TIME_S = np.arange(3000) * DT_S
GAP = slice(850, 1050)


def some_whitener(samples, rng):
    log_spectrum = fields(1, frame_count(samples), 3, 6, rng)[0]
    return log_spectrum, Whitener(log_spectrum, samples, 24)


@given(seed=st.integers(0, 999))
def test_the_prior_of_a_linked_channel_is_that_of_the_dense_model(seed):
    rng, samples = np.random.default_rng(seed), 70
    whiteners = {channel: some_whitener(samples, rng)[1] for channel in range(3)}
    links = {c: Link(tuple(range(c)), rng.normal(0, 0.3, (c, 7)), rng.normal(0, 1, (c, 2, 3)), 0.5) for c in (1, 2)}
    roots = []  # each channel in terms of all three white noises
    for channel, whitener in whiteners.items():
        root = np.zeros((samples, 3, samples))
        root[:, channel] = linalg.inv(whitener(np.eye(samples)).T) * (0.5 if channel else 1)
        for parent, taps in enumerate(links[channel].taps if channel else ()):
            root += np.tensordot(linalg.convolution_matrix(taps, samples, "same"), roots[parent], 1)
        roots.append(root)
    weights = rng.standard_normal((4, samples))
    root = weights @ roots[2].reshape(samples, -1)
    offsets = rng.normal(0, 1, 3)
    means = [np.full(samples, offsets[0])]
    for child, link in links.items():  # each remainder is then at its offset
        means.append(link.scale * (offsets[child] - link.remainder(np.zeros(samples), means)))
    mean, covariance = long_periods.Process(whiteners.get, links, offsets).moments(weights, 2)
    assert mean == pytest.approx(weights @ means[2])
    assert covariance == pytest.approx(root @ root.T)


def test_moved_draws_have_the_mean_and_covariance_of_the_dense_solution_under_the_new_prior(monkeypatch):
    rng, samples = np.random.default_rng(0), 300
    lost = (np.arange(samples) // 20 == 6) | (rng.random(samples) < 0.2)
    observation = Observation.of(Record(np.where(lost, np.nan, rng.standard_normal(samples)), DT_S))
    log_spectrum, whitener = some_whitener(samples, rng)
    model = Conditional([observation], {0: whitener}, {}, np.zeros(1))
    cosines, _ = long_periods._waves(samples)
    gains = np.geomspace(0.03, 1.5, len(cosines))
    only = long_periods._Candidates(gains[None].astype(complex), np.zeros((1, gains.size)), np.zeros(1))
    monkeypatch.setattr(long_periods, "_candidates", lambda _: only)
    slow = long_periods.LongPeriods(
        observation, 0, model, long_periods.Process(lambda _: whitener, {}, np.zeros(1)), log_spectrum, 1
    )

    matrix = whitener(np.eye(samples)).T
    before = matrix.T @ matrix
    prior = cosines @ linalg.inv(before) @ cosines.T
    after = before + cosines.T @ (linalg.inv(gains[:, None] * prior * gains) - linalg.inv(prior)) @ cosines
    covariance = linalg.inv(after[np.ix_(lost, lost)])
    mean = slow.moved(model.mean[None], 0)[0]
    root = slow.moved(model.mean + linalg.cholesky(linalg.inv(before[np.ix_(lost, lost)])), 0) - mean
    assert mean == pytest.approx(-covariance @ after[lost] @ observation.values, abs=1e-5)
    assert root.T @ root == pytest.approx(covariance, abs=1e-5)


def test_a_channel_is_drawn_whose_complete_parent_is_linked_to_a_later_channel():
    rng, samples = np.random.default_rng(0), 200
    values = rng.standard_normal((3, samples))
    values[0, 90:110] = np.nan
    observations = [Observation.of(Record(each, DT_S)) for each in values]
    fits = {child: Fit.sure(Link((child + 1,), np.array([[0, 0.5, 0]]), np.zeros((1, 2, 1)), 1)) for child in (0, 1)}
    zeros = np.zeros((3, frame_count(samples), KNOTS.size))
    spread = np.full((*zeros.shape, len(SCALES)), 0.1)
    posterior = Posterior(observations, [Belief(zeros, zeros, spread, spread)], zeros - 30, fits, np.zeros(3), [], [])
    fills = posterior.draw(0, np.arange(0, 6400, 32), lambda *key: np.random.default_rng(key))[0]
    assert fills.mean(0) == pytest.approx(0.5 * observations[1].values[90:110], abs=0.4)


def test_a_causal_filter_turns_a_sine_into_the_cosine_that_is_its_derivative():
    cosines, sines = long_periods._waves(400)
    root = np.diag(signal.windows.gaussian(400, 30))
    waves, size = np.r_[cosines, sines] @ root, len(cosines)
    derivative = long_periods._Candidates(
        1j * np.pi * np.arange(1, size + 1)[None] / 400, np.zeros((1, size)), np.zeros(1)
    )
    known = cosines @ np.gradient(root, axis=0)
    found = long_periods._covariance(derivative, 0, waves @ waves.T, np.zeros((size, size)))
    assert found == pytest.approx(known @ known.T, rel=0.01, abs=1e-8)


def shaking(seed):
    """The acceleration of a displacement that comes and goes, with a sensor's noise."""
    rng = np.random.default_rng(seed)
    noise = signal.sosfilt(signal.butter(1, 0.8, fs=1 / DT_S, output="sos"), rng.standard_normal(TIME_S.size))
    displacement = signal.sosfilt(signal.butter(3, 6, fs=1 / DT_S, output="sos"), noise)
    displacement *= np.exp(-5 * np.log(TIME_S.clip(0.1) / 9) ** 2)
    acceleration = np.gradient(np.gradient(displacement, DT_S), DT_S)
    return acceleration / acceleration.std() + 1e-4 * rng.standard_normal(TIME_S.size)


def with_truth(truth):
    """(1 + draw, time)."""
    damaged = truth.copy()
    damaged[GAP] = np.nan
    return np.r_[truth[None], load_imputer("default").impute(Record(damaged, DT_S), range(64), 0)]


@pytest.mark.slow
@pytest.mark.parametrize("offset", [0.0, 0.3])
def test_a_raw_record_comes_to_rest(offset):
    velocity = np.cumsum(with_truth(shaking(0) + offset) - offset, axis=1) * DT_S
    assert np.median(np.abs(velocity[1:, -1])) < 0.01 * np.abs(velocity[0]).max()


@pytest.mark.slow
def test_a_permanent_offset_that_the_gap_cuts_through_is_kept():
    fling = 2 * np.pi / 5**2 * np.sin(2 * np.pi * ((TIME_S - 7) / 5).clip(0, 1))  # moves the ground by 1
    moved = np.stack([with_truth(shaking(seed) + fling).cumsum(1)[:, :1500].sum(1) for seed in range(4)], 1) * DT_S**2
    assert covered(moved[1:], moved[0]).sum() >= 3
    assert np.median(moved[1:]) > 0.5  # the observed samples alone move it by 0.3


@pytest.mark.slow
def test_a_process_that_never_rests_keeps_the_spread_of_a_gaps_sum():
    spreads = [with_truth(np.random.default_rng(seed).standard_normal(3000))[1:, GAP].sum(1).std() for seed in range(3)]
    assert np.mean(spreads) == pytest.approx(np.sqrt(200), rel=0.2)
