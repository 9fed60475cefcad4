"""The default method's linear algebra, against dense matrices and closed forms."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, stats

from lightning_app.numerics.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.gaussian import kernels, rails
from lightning_app.numerics.gaussian.conditioning import Conditional, Observation
from lightning_app.numerics.gaussian.evidence import evidence
from lightning_app.numerics.gaussian.examples import example
from lightning_app.numerics.gaussian.fields import SCALES, correlation, field
from lightning_app.numerics.gaussian.grid import KNOTS, frame_count
from lightning_app.numerics.gaussian.rails import mapped_above, moments_above
from lightning_app.numerics.gaussian.targets import true_log_spectrum
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.numerics.record import Record
from lightning_app.numerics.simulators.broad import Broad
from lightning_app.numerics.simulators.protocol import Simulation

POLYNOMIAL = [1, -1.5, 0.8]


def autoregression(samples, seed=0):
    return signal.lfilter([1], POLYNOMIAL, np.random.default_rng(seed).standard_normal(samples + 200))[200:]


def its_log_spectrum(samples, scale=1.0):
    _, response = signal.freqz([1], POLYNOMIAL, 2 * np.pi * KNOTS)
    return np.tile(2 * np.log(np.abs(response) / scale), (frame_count(samples), 1))


def dense(whitener, samples):
    return np.stack([whitener(unit) for unit in np.eye(samples)], axis=1)


def test_whitener_recovers_the_innovations_of_an_autoregression():
    values = autoregression(1000)
    whitened = Whitener(its_log_spectrum(1000), 1000)(values)
    assert whitened[2:] == pytest.approx(signal.lfilter(POLYNOMIAL, 1, values)[2:], abs=0.02)


def test_whitener_starts_from_the_stationary_distribution():
    matrix = dense(Whitener(its_log_spectrum(150), 150), 150)
    variance = (1 + 0.8) / ((1 - 0.8) * ((1 + 0.8) ** 2 - 1.5**2))
    assert np.diag(linalg.inv(matrix.T @ matrix)) == pytest.approx(variance, rel=0.01)


@given(seed=st.integers(0, 999), samples=st.integers(20, 330), share=st.floats(0.05, 0.9))
def test_draws_have_the_mean_and_covariance_of_the_dense_solution(seed, samples, share):
    rng = np.random.default_rng(seed)
    lost = rng.random(samples) < share
    lost[:3] = [True, False, False]
    observation = Observation.of(Record(np.where(lost, np.nan, 3 + autoregression(samples, seed)), 0.01))
    whitener = Whitener(its_log_spectrum(samples, 3) + field(frame_count(samples), 3, 6, rng), samples)
    conditional = Conditional(observation, whitener)

    matrix = dense(whitener, samples)
    unknown = np.c_[matrix[:, lost], -matrix.sum(1)]  # the lost samples and the offset, which has a weak prior
    normal = unknown.T @ unknown + np.diag(np.r_[np.zeros(lost.sum()), 1e-2])
    assert conditional.mean == pytest.approx(linalg.solve(normal, -unknown.T @ matrix @ observation.values)[:-1])
    units = [SimpleNamespace(standard_normal=lambda _, row=row: row) for row in np.eye(lost.sum())]
    root = conditional.draw(units) - conditional.mean
    assert root.T @ root == pytest.approx(linalg.inv(normal[:-1, :-1]), abs=1e-8)


def test_inverse_diagonal_matches_the_dense_inverse():
    places = np.flatnonzero(np.random.default_rng(0).random(600) < 0.3)
    whitener, reach = (
        Whitener(its_log_spectrum(600), 600),
        np.arange(places.size) - np.searchsorted(places, places - 128),
    )
    factor = kernels.cholesky(kernels.gram(whitener.columns(places), places, reach), reach, np.zeros(places.size))
    columns = dense(whitener, 600)[:, places]
    assert kernels.inverse_diagonal(factor, reach) == pytest.approx(np.diag(linalg.inv(columns.T @ columns)))


@pytest.mark.parametrize("cut", [-5.0, 0.0, 2.0, 12.0])
def test_rails_match_the_truncated_normal(cut):
    known = stats.truncnorm(cut, np.inf)
    assert moments_above(np.array(cut)) == pytest.approx((known.mean(), known.var()), rel=1e-6)
    normal = np.array([-2.0, 0.0, 3.0])
    assert mapped_above(normal, np.array(cut)) == pytest.approx(known.ppf(stats.norm.cdf(normal)))


@pytest.mark.parametrize(("max_exact", "tolerance"), [(rails.MAX_EXACT, 0.08), (0, 0.15)])
def test_clipped_draws_match_rejection_sampling(monkeypatch, max_exact, tolerance):
    monkeypatch.setattr(rails, "MAX_EXACT", max_exact)
    values, rng = autoregression(400, seed=3), np.random.default_rng(0)
    record = Record(values.clip(-4.5, 4), 0.01, clip=(-4.5, 4))
    observation = Observation.of(record)
    whitener = Whitener(its_log_spectrum(400, observation.scale), 400)
    draws = Conditional(observation, whitener).draw([rng] * 4000)
    assert (observation.side * (draws - observation.rail) >= 0).all()

    # Peaks that are a few samples apart are independent, so each can be accepted on its own.
    as_missing = Observation(**vars(observation) | {"side": 0 * observation.side})
    free = Conditional(as_missing, whitener).draw([rng] * 40000)
    beyond = observation.side * (free - observation.rail) > 0
    peaks = np.split(np.arange(observation.places.size), np.flatnonzero(np.diff(observation.places) > 2) + 1)
    assert max(map(len, peaks)) > 3
    for peak in peaks:
        kept = free[beyond[:, peak].all(1)][:, peak]
        assert (np.abs(draws[:, peak].mean(0) - kept.mean(0)) < tolerance * kept.std(0)).all()
        assert draws[:, peak].std(0) == pytest.approx(kept.std(0), rel=tolerance)


@pytest.mark.parametrize("error", [-2.0, 0.0, 2.0])
def test_evidence_measures_how_far_the_spectrum_is_off(error):
    values = autoregression(8000)
    values[np.random.default_rng(1).random(8000) < 0.3] = np.nan
    observation = Observation.of(Record(values, 0.01))
    features = evidence(observation, its_log_spectrum(8000, observation.scale) - error, np.random.default_rng(0))
    assert features[0, 10:, 0].mean() == pytest.approx(error, abs=0.15)


@pytest.mark.parametrize("scale", SCALES)
def test_fields_have_the_correlation_that_the_likelihood_assumes(scale):
    rng = np.random.default_rng(0)
    fields = np.stack([np.broadcast_to(field(8, *scale, rng), (8, KNOTS.size)) for _ in range(1500)])
    measured = (fields[:, :1, 20:21] * fields).mean(0)
    assert measured == pytest.approx(
        np.outer(correlation(8, scale[0])[0], correlation(KNOTS.size, scale[1])[20]), abs=0.12
    )


def test_target_is_the_given_spectrum_or_is_measured_from_the_waveform():
    known, values = its_log_spectrum(6000), autoregression(6000)
    spectrum = EvolutionarySpectrum(KNOTS / 0.02, np.zeros(1), 2 * 0.02 * np.exp(known[:1].T))
    assert np.abs(true_log_spectrum(Simulation(values, 0.02, spectrum)) - known).mean() < 0.01
    measured = true_log_spectrum(Simulation(values, 0.02))
    assert np.abs(np.log(np.exp(measured).mean(0)) - known[0]).mean() < 0.25


def test_broad_simulations_are_white_under_their_own_spectra():
    spreads = []
    for rng in np.random.default_rng(0).spawn(30):
        simulation = Broad().simulate(rng)
        scale = simulation.values.std()
        nominal = np.log(simulation.spectrum.density.T.clip(1e-300) / (2 * simulation.dt_s * scale**2))
        spreads.append(np.median(np.abs(Whitener(nominal, simulation.values.size)(simulation.values / scale))) / 0.6745)
        observation, target = example(simulation, min(500, simulation.values.size), rng)
        assert observation.places.size and np.isfinite(evidence(observation, target, rng)).all()
    assert np.quantile(spreads, [0.2, 0.8]) == pytest.approx(1, abs=0.15)
