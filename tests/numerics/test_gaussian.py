"""The default method's linear algebra, against dense matrices and closed forms."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, stats

from lightning_app.networks.spectral.context import Scene
from lightning_app.networks.spectral.evidence import evidence
from lightning_app.networks.spectral.examples import example
from lightning_app.networks.spectral.targets import true_log_spectrum
from lightning_app.numerics.gaussian import cascade, kernels, rails
from lightning_app.numerics.gaussian.conditioning import Conditional, Link
from lightning_app.numerics.gaussian.fields import SCALES, Belief, Errors, correlation, fields, perturbed
from lightning_app.numerics.gaussian.grid import KNOTS, frame_count
from lightning_app.numerics.gaussian.links import find_links
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.rails import mapped_above, moments_above
from lightning_app.numerics.gaussian.tracks import LONGEST, MARGIN, Track, stretches
from lightning_app.numerics.gaussian.whitening import Whitener
from lightning_app.numerics.simulators.broad import Broad
from lightning_app.numerics.simulators.protocol import Simulation
from lightning_app.numerics.spectra.evolutionary import EvolutionarySpectrum
from lightning_app.records import Record

POLYNOMIAL = [1, -1.5, 0.8]


def autoregression(samples, seed=0):
    return signal.lfilter([1], POLYNOMIAL, np.random.default_rng(seed).standard_normal(samples + 200))[200:]


def its_log_spectrum(samples, scale=1.0):
    _, response = signal.freqz([1], POLYNOMIAL, 2 * np.pi * KNOTS)
    return np.tile(2 * np.log(np.abs(response) / scale), (frame_count(samples), 1))


def dense(whitener, samples):
    return whitener(np.eye(samples)).T


def alone(observation, whitener):
    return Conditional([observation], {0: whitener}, {})


def covariance_of(conditional):
    units = [SimpleNamespace(standard_normal=lambda _, row=row: row) for row in np.eye(conditional.mean.size)]
    root = conditional.draw(units) - conditional.mean
    return root.T @ root


def track(values, start=0):
    return Track(values, np.full(values.size, -np.inf), np.full(values.size, np.inf), start)


def test_whitener_recovers_the_innovations_of_an_autoregression():
    values = autoregression(1000)
    whitened = Whitener(its_log_spectrum(1000), 1000)(values)
    assert whitened[2:] == pytest.approx(signal.lfilter(POLYNOMIAL, 1, values)[2:], abs=0.02)


def test_whitener_starts_from_the_stationary_distribution():
    matrix = dense(Whitener(its_log_spectrum(150), 150), 150)
    variance = (1 + 0.8) / ((1 - 0.8) * ((1 + 0.8) ** 2 - 1.5**2))
    assert np.diag(linalg.inv(matrix.T @ matrix)) == pytest.approx(variance, rel=0.01)


@pytest.mark.slow
@given(seed=st.integers(0, 999), samples=st.integers(20, 330), share=st.floats(0.05, 0.9))
def test_draws_have_the_mean_and_covariance_of_the_dense_solution(seed, samples, share):
    rng = np.random.default_rng(seed)
    lost = rng.random(samples) < share
    lost[:3] = [True, False, False]
    observation = Observation.of(Record(np.where(lost, np.nan, 3 + autoregression(samples, seed)), 0.01))
    whitener = Whitener(its_log_spectrum(samples, 3) + fields(1, frame_count(samples), 3, 6, rng)[0], samples)
    conditional = alone(observation, whitener)

    matrix = dense(whitener, samples)
    unknown = np.c_[matrix[:, lost], -matrix.sum(1)]  # the lost samples and the offset, which has a weak prior
    normal = unknown.T @ unknown + np.diag(np.r_[np.zeros(lost.sum()), 1e-2])
    assert conditional.mean == pytest.approx(linalg.solve(normal, -unknown.T @ matrix @ observation.values)[:-1])
    assert covariance_of(conditional) == pytest.approx(linalg.inv(normal[:-1, :-1]), abs=1e-8)


@pytest.mark.slow
@given(seed=st.integers(0, 999), share=st.floats(0.05, 0.7))
def test_linked_channels_have_the_mean_and_covariance_of_the_dense_solution(seed, share):
    rng, samples = np.random.default_rng(seed), 70
    lost = rng.random((3, samples)) < share
    lost[:, :3] = [True, False, False]
    observations = [Observation.of(Record(np.where(each, np.nan, rng.standard_normal(samples)), 0.01)) for each in lost]
    spectra = (its_log_spectrum(samples, 3) + fields(1, frame_count(samples), 3, 6, rng)[0] for _ in lost)
    whiteners = {channel: Whitener(spectrum, samples, 24) for channel, spectrum in enumerate(spectra)}
    links = {c: Link(tuple(range(c)), rng.normal(0, 0.3, (c, 7)), np.zeros((c, 2, 3)), 0.5) for c in (1, 2)}
    conditional = Conditional(observations, whiteners, links, np.zeros(3))

    mixing = np.eye(3 * samples).reshape(3, samples, 3, samples)
    for child, link in links.items():
        for parent, taps in zip(link.parents, link.taps, strict=True):
            mixing[child, :, parent] = -linalg.convolution_matrix(taps, samples, "same")
        mixing[child] /= link.scale
    matrix = linalg.block_diag(*(dense(each, samples) for each in whiteners.values())) @ mixing.reshape(3 * samples, -1)
    columns, values = matrix[:, lost.ravel()], np.concatenate([each.values for each in observations])
    covariance = linalg.inv(columns.T @ columns)
    slots = np.concatenate(list(conditional.by_channel(np.arange(lost.sum())).values()))
    assert conditional.mean[slots] == pytest.approx(-covariance @ columns.T @ matrix @ values, abs=1e-8)
    assert covariance_of(conditional)[np.ix_(slots, slots)] == pytest.approx(covariance, abs=1e-8)


def test_a_link_is_found_with_its_filter_and_none_to_an_unrelated_channel():
    rng = np.random.default_rng(0)
    unrelated, parent, noise = rng.standard_normal((3, 3000))
    child = 0.8 * np.roll(parent, 2) + 0.3 * noise
    child[1000:1200] = np.nan
    observations = [Observation.of(Record(values, 0.01)) for values in (unrelated, parent, child)]
    filled = np.stack([each.values for each in observations])
    whiteners = [Whitener(np.zeros((frame_count(3000), KNOTS.size)), 3000, 8)] * 3
    ((number, fit),) = find_links(observations, whiteners, filled, filled).items()
    taps = np.zeros(fit.link.taps.shape[1])
    taps[taps.size // 2 + 2] = 0.8 / np.nanstd(child)
    assert (number, fit.link.parents[0]) == (2, 1) and np.abs(fit.link.taps[1:]).max(initial=0) < 0.02
    assert fit.link.taps[0] == pytest.approx(taps, abs=0.03)
    assert fit.link.scale == pytest.approx(0.3 / np.nanstd(child), rel=0.05)
    assert not find_links(observations[::2], whiteners[::2], filled[::2], filled[::2])


def test_a_whitener_builds_only_the_rows_that_are_needed():
    spectrum, values = (
        its_log_spectrum(600) + fields(1, frame_count(600), 3, 6, np.random.default_rng(0))[0],
        autoregression(600),
    )
    needed = np.arange(600) % 250 > 190
    needed[20:40] = True
    assert Whitener(spectrum, 600, needed=needed)(values) == pytest.approx(
        needed * Whitener(spectrum, 600)(values), abs=1e-4
    )


@given(seed=st.integers(0, 999), scattered=st.booleans())
def test_stretches_hold_each_lost_sample_once_and_cut_no_long_gap(seed, scattered):
    rng, tracks = np.random.default_rng(seed), []
    for start in (0, 700):
        values = np.where(rng.random(100_000) < 0.1 * scattered, np.nan, 1.0)
        for first in rng.integers(99_000, size=4):
            values[first : first + rng.integers(200, 900)] = np.nan
        tracks.append(track(values, start))
    found = stretches(tracks)
    for each in tracks:
        assert (
            sum(((each.places >= part.first) & (each.places < part.last)).sum() for part in found) == each.places.size
        )
        assert not any(np.isin(np.arange(part.last - 64, part.last + 64), each.places).all() for part in found)
    assert max(part.stop - part.start for part in found) < 1.5 * LONGEST + 2 * MARGIN


def test_one_short_gap_takes_the_same_stretch_at_any_length():
    for samples in (20_000, 2_000_000):
        values = np.ones(samples)
        values[9000:9100] = np.nan
        assert stretches([track(values)]) == [(9000 - MARGIN, 9000, 9100, 9100 + MARGIN)]


def test_exchanging_the_low_band_brings_in_a_slow_wave_and_keeps_the_fast_ones():
    time = np.arange(20_003)
    slow_wave, fast_wave = np.sin(2 * np.pi * time / 2500), np.sin(2 * np.pi * time / 9)
    gap = slice(9000, 10_500)
    damaged = slow_wave + fast_wave
    damaged[gap] = np.nan
    fast = track(damaged, start=5)
    # The fast fill joins the gap's edges, but has lost the slow wave between them.
    fills = (fast_wave + slow_wave)[None, gap] - signal.windows.hann(1500)
    best = fills[0].copy()
    slow, whole = cascade.slowed(fast, best)
    truth = slow_wave[slow.places * cascade.FACTOR - 5]
    cascade.exchange_lows(fast, cascade.long_gaps([fast])[0], fills, best, slow, (truth - whole[slow.lost])[None])
    assert fills[0] == pytest.approx((slow_wave + fast_wave)[gap], abs=0.05)


def test_the_slow_rate_is_not_used_for_a_gap_in_an_earthquake():
    values = np.random.default_rng(0).standard_normal(20_000)
    values[9000:9500] = np.nan
    steady, quake = track(values), track(values * np.exp(-np.abs(np.arange(20_000) - 9000) / 2000))
    assert cascade.long_gaps([steady]) == [[(9000, 9500)]]
    assert cascade.long_gaps([quake]) == [[]]
    assert cascade.long_gaps([steady, quake]) == [[], []]


def test_the_slow_rate_is_used_beside_a_burst_of_short_periods_but_not_in_padding():
    rng, time = np.random.default_rng(0), np.arange(20_000)
    values = 30 * np.sin(time / 50) + rng.standard_normal(time.size) * np.where(np.abs(time - 7000) < 500, 8, 1)
    values[9000:9500] = np.nan
    assert cascade.long_gaps([track(values)]) == [[(9000, 9500)]]
    values[8800:9000] = values[9500:9700] = 0
    assert cascade.long_gaps([track(values)]) == [[]]


def test_errors_are_shared_by_their_loadings_and_skewed_about_the_median():
    shape, rng = (2, 4, KNOTS.size), np.random.default_rng(0)
    spread = np.full((*shape, len(SCALES)), len(SCALES) ** -0.5)
    belief = Belief(np.zeros(shape), np.full(shape, 0.6), spread, np.full(spread.shape, 0.8))
    source = Errors(belief, rng.random(shape))
    errors = np.stack([source.drawn(rng.normal(), rng)[:, 0, 20] for _ in range(500)])
    assert np.cov(errors.T) == pytest.approx(np.array([[1, 0.64], [0.64, 1]]), abs=0.15)
    gaussian = np.broadcast_to(np.linspace(-3, 0, KNOTS.size), shape)
    drawn = perturbed(belief, gaussian, 2.6)
    assert drawn + 0.6 * (np.hypot(drawn, 1) - 1) == pytest.approx(gaussian)


def test_the_level_of_the_errors_is_their_weighted_mean_in_standard_deviations():
    shape, rng = (1, 6, KNOTS.size), np.random.default_rng(0)
    spread, weights = np.zeros((*shape, len(SCALES))), rng.random(shape)
    spread[..., 4] = 0.7
    source = Errors(Belief(np.zeros(shape), np.zeros(shape), spread, np.full(spread.shape, 0.5)), weights)
    in_time, in_frequency = correlation(6, SCALES[4][0]), correlation(KNOTS.size, SCALES[4][1])
    deviation = 0.7 * np.sqrt((weights * (in_time @ weights @ in_frequency)).sum())
    for level in (-2, 0.5):
        assert (weights * source.drawn(level, rng)).sum() == pytest.approx(level * deviation, rel=0.01)


@given(seed=st.integers(0, 999), share=st.floats(0.02, 0.8), order=st.integers(1, 128))
def test_inverse_diagonal_matches_the_dense_inverse(seed, share, order):
    places = np.flatnonzero(np.random.default_rng(seed).random(600) < share)
    whitener = Whitener(its_log_spectrum(600), 600, order)
    reach = np.arange(places.size) - np.searchsorted(places, places - order)
    band = np.zeros((places.size, reach.max() + 1))
    kernels.add_gram(band, whitener.columns(places), places, np.arange(places.size))
    factor = kernels.cholesky(band, reach, np.zeros(places.size), np.zeros_like(band))
    columns = dense(whitener, 600)[:, places]
    assert kernels.inverse_diagonal(factor, reach) == pytest.approx(np.diag(linalg.inv(columns.T @ columns)))


@pytest.mark.parametrize("cut", [-50.0, -5.0, 0.0, 2.0, 12.0])
def test_rails_match_the_truncated_normal(cut):
    known = stats.truncnorm(cut, np.inf)
    assert moments_above(cut) == pytest.approx((known.mean(), known.var()), rel=1e-6)
    normal = np.array([-2.0, 0.0, 3.0])
    assert mapped_above(normal, np.array(cut)) == pytest.approx(known.ppf(stats.norm.cdf(normal)))


def test_the_rails_approximation_converges_from_other_sites_where_it_stands_alone(monkeypatch):
    monkeypatch.setattr(rails, "MAX_EXACT", 0)
    observation = Observation.of(Record(autoregression(400, seed=3).clip(-1, 1), 0.01, clip=(-1, 1)))
    spectrum = its_log_spectrum(400, observation.scale)
    sites = alone(observation, Whitener(spectrum - 1.5, 400)).sites
    started = Conditional([observation], {0: Whitener(spectrum, 400)}, {}, sites=[sites])
    monkeypatch.setattr(rails, "SETTLED", 0)
    monkeypatch.setattr(rails, "MAX_SWEEPS", 60)
    converged = alone(observation, Whitener(spectrum, 400))
    spreads = [each.draw([np.random.default_rng(0)] * 200).std(0) for each in (started, converged)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.04)
    assert (np.abs(started.mean - converged.mean) < 0.1 * spreads[1]).all()


@pytest.mark.slow
@pytest.mark.parametrize(("max_exact", "tolerance"), [(rails.MAX_EXACT, 0.08), (0, 0.15)])
def test_clipped_draws_match_rejection_sampling(monkeypatch, max_exact, tolerance):
    monkeypatch.setattr(rails, "MAX_EXACT", max_exact)
    values, rng = autoregression(400, seed=3), np.random.default_rng(0)
    record = Record(values.clip(-4.5, 4), 0.01, clip=(-4.5, 4))
    observation = Observation.of(record)
    whitener = Whitener(its_log_spectrum(400, observation.scale), 400)
    draws = alone(observation, whitener).draw([rng] * 4000)
    assert (observation.side * (draws - observation.rail) >= 0).all()

    # Peaks that are a few samples apart are independent, so each can be accepted on its own.
    as_missing = Observation(**vars(observation) | {"side": 0 * observation.side})
    free = alone(as_missing, whitener).draw([rng] * 40000)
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
    trial = its_log_spectrum(8000, observation.scale) - error
    features = evidence([Scene((observation,))], trial[None], np.random.default_rng(0)).own[0]
    assert features[0, 10:, 0].mean() == pytest.approx(error, abs=0.15)


@pytest.mark.parametrize("scale", SCALES)
def test_fields_have_the_correlation_that_the_likelihood_assumes(scale):
    rng = np.random.default_rng(0)
    drawn = fields(1500, 8, *scale, rng)
    measured = (drawn[:, :1, 20:21] * drawn).mean(0)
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
        scene, target = example(simulation, min(500, simulation.values.size), rng)
        assert len(scene.observations) == len(target) == 1 + len(simulation.companions)
        assert any(each.places.size for each in scene.observations)
        assert all(np.isfinite(part).all() for part in evidence([scene], target, rng)[:4])
    assert np.quantile(spreads, [0.2, 0.8]) == pytest.approx(1, abs=0.15)
