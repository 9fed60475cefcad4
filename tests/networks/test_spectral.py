"""The default method with its shipped weights, through the call that users make."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest
import torch
from scipy import linalg, signal, sparse, stats

import lightning_app
from lightning_app.analysis.drawing import Drawing
from lightning_app.networks.checkpoints import load_imputer
from lightning_app.networks.muon import orthogonalised
from lightning_app.networks.spectral import SpectralImputer
from lightning_app.networks.spectral.context import Scene
from lightning_app.networks.spectral.likelihood import box_nll
from lightning_app.networks.spectral.summaries import summary_score
from lightning_app.numerics.gaussian import posterior
from lightning_app.numerics.gaussian.fields import SCALES, Belief, fields
from lightning_app.numerics.gaussian.grid import KNOTS
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.scoring.scores import covered
from lightning_app.records import Record, Recording

POLYNOMIAL = [1, -1.5, 0.8]
TIME_S = np.arange(1000) * 0.01
SINE = np.sin(2 * np.pi * 2 * TIME_S + 0.3)


def autoregression(samples, seed=0):
    return signal.lfilter([1], POLYNOMIAL, np.random.default_rng(seed).standard_normal(samples + 200))[200:]


def without(values, *spans):
    damaged = values.astype(float)
    damaged[np.r_[spans]] = np.nan
    return damaged


def draws(values, count=64, dt_s=0.01, **options):
    return lightning_app.reconstruct(values, dt_s=dt_s, draws=count, **options).ensemble


@cache
def shipped():
    return load_imputer("default")


def together(channels, count=64):
    return shipped().fill(Recording(tuple(Record(values, 0.01) for values in channels)), range(count), 0)


def quake(samples, seed):
    time = np.arange(samples) / 150
    return autoregression(samples, seed) * (0.02 + time / (1 + time**2.5))


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["random", "gaps"])
def test_draws_match_the_exact_posterior_of_an_autoregression(pattern):
    truth = autoregression(3000)
    lost = np.random.default_rng(1).random(3000) < 0.4 if pattern == "random" else np.arange(3000) % 150 >= 110
    lost[:2] = False
    ensemble = draws(np.where(lost, np.nan, truth), 320)[:, lost]

    whitener = linalg.toeplitz(np.r_[POLYNOMIAL, np.zeros(2997)], np.zeros(3000))
    covariance = linalg.inv(whitener[:, lost].T @ whitener[:, lost])
    mean = -covariance @ (whitener[:, lost].T @ (whitener @ np.where(lost, 0, truth)))
    spread = np.sqrt(np.diag(covariance))
    low, high = stats.norm.cdf(np.quantile(ensemble, [0.025, 0.975], axis=0, method="weibull"), mean, spread)
    assert 0.93 < np.mean(high - low) < 0.97
    assert np.mean(ensemble.std(0) / spread) == pytest.approx(1, abs=0.1)
    assert np.sqrt(np.mean(((ensemble.mean(0) - mean) / spread) ** 2)) < 0.25


@pytest.mark.slow
def test_psd_bands_hold_the_truth_of_an_autoregression():
    held = []
    for seed in range(4):
        truth = autoregression(2000, seed)
        ensemble = draws(np.where(np.random.default_rng(seed).random(2000) < 0.5, np.nan, truth), 100)
        _, density = signal.welch(np.vstack([truth, ensemble]))
        held.append(covered(density[1:], density[0]).mean())
    assert 0.9 < np.mean(held) < 0.985


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (-1, 0), (3e5, -7e8)])
def test_scale_sign_and_offset_pass_straight_through(scale, offset):
    values = without(autoregression(800).clip(-6, 5), slice(300, 340), slice(500, 700, 2))
    lost = Record(values, 0.01, (-6, 5)).lost
    plain = draws(values, 960, clip=(-6, 5))[:, lost]
    rails = sorted(scale * rail + offset for rail in (-6, 5))
    moved = (draws(scale * values + offset, 960, clip=tuple(rails))[:, lost] - offset) / scale
    assert np.abs((moved.mean(0) - plain.mean(0)) / plain.std(0)).max() < 0.2
    assert np.mean(moved.std(0) / plain.std(0)) == pytest.approx(1, abs=0.03)


def test_a_gap_keeps_its_power_and_joins_without_a_step():
    truth = signal.sosfilt(signal.butter(4, 0.1, output="sos"), np.random.default_rng(0).standard_normal(3000))
    ensemble = draws(without(truth, slice(1200, 1600)))
    assert ensemble[:, 1200:1600].var() == pytest.approx(truth.var(), rel=0.35)
    assert np.abs(ensemble[:, [1200, 1599]] - truth[[1200, 1599]]).max() < 0.05 * truth.std()


@pytest.mark.slow
def test_records_clipped_at_a_twentieth_of_their_peak_get_their_energy_back():
    ratios = []
    for seed in range(5):
        truth = quake(1000, seed)
        rail = np.abs(truth).max() / 20
        ensemble = draws(truth.clip(-rail, rail), 16, dt_s=0.02, clip=(-rail, rail))
        ratios.append(np.log((ensemble**2).sum(1) / (truth**2).sum()))
    assert abs(np.median(ratios)) < np.log(1.5)


def test_clipped_samples_lie_beyond_their_rails():
    truth = autoregression(1500)
    values = without(truth.clip(-4, 5), slice(700, 760))
    ensemble = draws(values, 100, clip=(-4, 5))
    assert (ensemble[:, values == 5] >= 5).all() and (ensemble[:, values == -4] <= -4).all()
    clipped = (values == 5) | (values == -4)
    assert covered(ensemble[:, clipped], truth[clipped]).mean() > 0.9


AWKWARD = {
    "tone": SINE,
    "oversampled": signal.resample(autoregression(60), 3000)[1000:2000],
    "quantised": np.round(autoregression(1000) / 4),
    "padded": np.r_[np.zeros(300), autoregression(400), np.zeros(300)],
    "counts": np.round(5000 + 1000 * SINE),
    "drifting": np.cumsum(autoregression(1000)),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_records_give_draws_on_their_own_scale(kind):
    truth = AWKWARD[kind]
    values = without(truth, slice(0, 50), slice(53, 60), slice(400, 500), slice(950, 1000))
    ensemble, lost = draws(values, 32), np.isnan(values)
    assert (ensemble[:, ~lost] == truth[~lost]).all()
    assert (ensemble[:, 400:500].std(0) > 0).all()
    assert np.quantile(np.abs(ensemble - truth.mean()).max(1), 0.9) < 1.5 * np.ptp(truth)


@pytest.mark.slow
@pytest.mark.parametrize("gap", [slice(250, 350), slice(650, 750), slice(950, 1050), slice(1, None, 3)])
def test_draws_stay_silent_in_padding_and_on_scale_beside_it(gap):
    truth = np.r_[np.zeros(300), autoregression(400), np.zeros(300), autoregression(400, 1), np.zeros(200)]
    ensemble = draws(without(truth, slice(100, 200), np.arange(1600)[gap]), 32)
    assert not ensemble[:, np.r_[:250, 750:950, 1450:1600]].any()
    assert np.abs(ensemble).max() < 3 * np.abs(truth).max()
    assert 0.5 < np.mean(ensemble[:, gap] ** 2) / (autoregression(50_000).var() * np.mean(truth[gap] != 0)) < 2


def test_padding_that_was_detrended_does_not_set_off_the_draws():
    motion = autoregression(2500) * signal.windows.tukey(2500, 0.1)
    truth = signal.detrend(np.r_[np.zeros(2000), motion, np.zeros(2000)])
    ensemble = draws(np.where(np.arange(6500) % 600 < 180, np.nan, truth), 16)
    assert np.median(np.abs(ensemble).max(1)) < 2.5 * np.abs(truth).max()


def test_a_gap_in_the_padding_alone_needs_no_spectrum():
    truth = np.r_[np.full(300, 7.0), autoregression(400)]
    assert (draws(without(truth, slice(0, 20), slice(100, 200)), 3) == truth).all()


def test_a_draw_depends_on_its_index_and_not_on_the_others():
    record, network = (
        Record(without(autoregression(400).clip(-5, 5), slice(100, 150)), 0.01, (-5, 5)),
        load_imputer("default"),
    )
    whole = network.impute(record, range(40), 3)
    assert network.impute(record, [37, 5, 2], 3) == pytest.approx(whole[[37, 5, 2]], abs=1e-8)
    assert len(np.unique(whole[:, 120])) == 40
    assert not np.isin(network.impute(record, range(4), 4)[:, 120], whole[:, 120]).any()


def test_weight_realisations_give_different_spectra():
    observation = Observation.of(Record(without(autoregression(400), slice(100, 200)), 0.01))
    first, second, *_ = shipped().posterior(Scene((observation,)), np.random.default_rng(0)).beliefs
    assert np.abs(first.centre - second.centre).max() > 1e-3


def test_the_divergence_holds_the_expected_square_of_the_masked_weights():
    network = SpectralImputer(2, 400, 1, dropout=0.3)
    for weight in network.parameters():
        torch.nn.init.zeros_(weight)
    recurrent = torch.nn.init.ones_(network.refiner.onwards.weight_hh)
    realised = recurrent.square().sum(0) * network.masks(50, np.random.default_rng(0))[1].square()
    assert network.kl(2.0).item() == pytest.approx(2 * realised.sum(1).mean().item(), rel=0.03)


@pytest.mark.slow
def test_draws_match_the_exact_posterior_of_a_vector_autoregression():
    samples, rng = 1500, np.random.default_rng(0)
    step, root = np.array([[0.7, 0.25], [-0.4, 0.6]]), np.array([[1, 0], [0.9, 0.4]])
    truth = rng.standard_normal((samples, 2)) @ root.T
    for time in range(1, samples):
        truth[time] += step @ truth[time - 1]
    lost = (np.arange(samples)[:, None] + [0, 25]) % 125 >= 85  # each gap overlaps the other channel's in part
    ensemble = np.concatenate(together(np.where(lost, np.nan, truth).T, 320), axis=1)

    lagged = sparse.eye(2 * samples) - sparse.kron(sparse.eye(samples, k=-1), step)
    whitener = (sparse.kron(sparse.eye(samples), linalg.inv(root)) @ lagged).tocsc()
    columns = whitener[:, np.concatenate([2 * np.flatnonzero(lost[:, c]) + c for c in (0, 1)])]
    covariance = linalg.inv((columns.T @ columns).toarray())
    mean = -covariance @ (columns.T @ (whitener @ np.where(lost, 0, truth).ravel()))
    spread = np.sqrt(np.diag(covariance))
    low, high = stats.norm.cdf(np.quantile(ensemble, [0.025, 0.975], axis=0, method="weibull"), mean, spread)
    assert 0.925 < np.mean(high - low) < 0.975
    assert np.mean(ensemble.std(0) / spread) == pytest.approx(1, abs=0.15)
    assert np.sqrt(np.mean(((ensemble.mean(0) - mean) / spread) ** 2)) < 0.35
    # Draw k of one channel belongs with draw k of the other, where both are lost.
    first, second = (np.flatnonzero(lost.all(1)[lost[:, c]]) + c * lost[:, 0].sum() for c in (0, 1))
    standard = (ensemble - ensemble.mean(0)) / ensemble.std(0)
    exact = covariance[first, second] / spread[first] / spread[second]
    assert np.mean(standard[:, first] * standard[:, second]) == pytest.approx(exact.mean(), abs=0.07)


def test_an_unrelated_channel_changes_little():
    damaged = without(autoregression(1500), slice(300, 400), slice(800, 1100, 2))
    (alone,), (beside, _) = together([damaged], 640), together([damaged, quake(1500, 1)], 640)
    assert np.sqrt(np.mean(((beside.mean(0) - alone.mean(0)) / alone.std(0)) ** 2)) < 0.12
    assert np.mean(beside.std(0) / alone.std(0)) == pytest.approx(1, abs=0.08)


def test_a_burst_that_the_other_channels_saw_is_drawn_in_the_gap():
    burst = 1 + 4 * np.exp(-(((np.arange(1200) - 600) / 40) ** 2))
    first, *others = (burst * quake(1200, seed) for seed in range(3))
    damaged = without(first, slice(520, 680))
    alone, joint = (together(channels)[0].std() / first[520:680].std() for channels in ([damaged], [damaged, *others]))
    assert alone < 0.6 < joint < 1.5


@pytest.mark.slow
def test_the_order_of_channels_changes_nothing_and_their_sign_and_scale_pass_through():
    source = autoregression(700)
    channels = [
        without(source + 0.3 * autoregression(700, seed), slice(100 * seed, 100 * seed + 60)) for seed in (1, 2, 3)
    ]
    plain = together(channels, 480)
    assert all(np.array_equal(*pair) for pair in zip(plain, together(channels[::-1], 480)[::-1], strict=True))
    moved = together([-1e4 * channels[0] + 7, *channels[1:]], 480)
    moved[0] = (moved[0] - 7) / -1e4
    for one, other in zip(plain, moved, strict=True):
        assert np.abs((other.mean(0) - one.mean(0)) / one.std(0)).max() < 0.5
        assert np.mean(other.std(0) / one.std(0)) == pytest.approx(1, abs=0.08)


def test_copies_sums_and_constant_channels_are_completed():
    one, other = autoregression(600), autoregression(600, 1)
    copy, total = without(one, slice(200, 260)), without(one + other, slice(400, 460))
    _, _, _, first, second, summed = together([np.ones(600), one, other, copy, copy, total], 8)
    assert np.abs(np.stack([first, second]) - one[200:260]).max() < 0.05 * one.std()
    assert np.abs(summed - (one + other)[400:460]).max() < 0.05 * one.std()


@pytest.mark.slow
def test_more_channels_than_one_system_holds_are_completed():
    truth = autoregression(300) + 0.2 * np.random.default_rng(0).standard_normal((14, 300))
    gaps = [slice(30 + 15 * number, 50 + 15 * number) for number in range(14)]
    fills = together([without(*pair) for pair in zip(truth, gaps, strict=True)], 2)
    errors = [np.std(fill - values[gap]) / values.std() for fill, values, gap in zip(fills, truth, gaps, strict=True)]
    assert np.median(errors) < 0.2 and max(errors) < 2


def test_channels_that_start_at_different_times_are_lined_up():
    source, noon = autoregression(900), datetime(2020, 1, 1, 12, tzinfo=UTC)
    late = without(source[130:800] + 0.02 * autoregression(670, 1), slice(300, 380))
    records = Record(source, 0.01, start_time=noon), Record(late, 0.01, start_time=noon + timedelta(seconds=1.3))
    _, fills = shipped().fill(Recording(records), range(8), 0)
    assert np.std(fills - source[430:510]) < 0.1 * source.std()


def test_a_refused_channel_does_not_take_the_others_apart():
    source = autoregression(1000)
    channels = source, without(source + 0.02 * autoregression(1000, 1), slice(400, 500)), without(SINE, slice(20, 1000))
    _, fills, refused = Drawing(draws=4).fills(Recording(tuple(Record(values, 0.01) for values in channels)))
    assert "too few" in str(refused)
    assert np.std(fills - source[400:500]) < 0.1 * source.std()


@pytest.mark.slow
def test_the_lost_ends_of_an_earthquake_are_quiet_before_and_dying_away_after():
    truth = np.r_[np.zeros(900), quake(2100, 0)] + 1e-3 * autoregression(3000, 1)
    late, early = (draws(without(truth, lost), 32, dt_s=0.02) for lost in (slice(0, 1050), slice(1500, 3000)))
    assert np.median(late[:, :400].std(1)) < 0.2 * truth[1000:1200].std()
    assert np.median(early[:, -400:].std(1)) < 2 * truth[-400:].std()


@pytest.mark.slow
def test_a_lightly_damped_mode_rings_on_through_gaps_within_its_band():
    radius, rng = np.exp(-2 * np.pi * 0.01 * 0.01), np.random.default_rng(0)
    ringing = signal.lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * 0.01), radius**2], rng.standard_normal(9000))
    truth, lost = ringing[3000:], np.arange(6000) % 1000 // 200 == 2
    ensemble = draws(np.where(lost, np.nan, truth))[:, lost]
    assert (ensemble.mean(0) - truth[lost]).std() < 0.25 * truth.std()
    assert covered(ensemble, truth[lost]).mean() > 0.9 and ensemble.std(0).mean() < 0.3 * truth.std()


def test_a_record_without_long_periods_fixes_the_sum_of_a_few_lost_samples():
    high_pass = signal.butter(4, 0.4, "high", fs=100, output="sos")
    truth = signal.sosfilt(high_pass, np.random.default_rng(0).standard_normal(5000))[2000:]
    sums = draws(without(truth, slice(1500, 1508)))[:, 1500:1508].sum(1)
    assert sums.std() < 0.6 * np.sqrt(8)  # of eight independent samples; a filter of order 128 leaves 0.8
    assert abs(sums.mean() - truth[1500:1508].sum()) < 3 * sums.std()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("samples", "lost", "dt_s", "order"),
    [
        (2000, slice(900, 910), 0.01, 320),
        (2000, slice(900, 910), 0.02, 220),
        (2000, slice(1, 2000, 3), 0.02, 80),
        (2000, slice(1, 2000, 3), 0.005, 160),
        (30_000, slice(15_000, 16_000), 0.01, 128),  # the slow rate does the long filter's work
    ],
)
def test_filters_are_long_only_where_that_pays(monkeypatch, samples, lost, dt_s, order):
    orders, whitener = [], posterior.Whitener
    monkeypatch.setattr(posterior, "Whitener", lambda *given: orders.append(given[2]) or whitener(*given))
    shipped().impute(Record(without(autoregression(samples), lost), dt_s), [0], 0)
    assert orders[0] == order


def test_a_slow_swell_is_carried_through_a_long_gap_at_a_fast_rate():
    rng = np.random.default_rng(0)
    swell = signal.sosfilt(signal.butter(2, [1 / 1100, 1 / 900], "band", fs=1, output="sos"), rng.normal(size=50_000))
    truth = swell[20_000:] / swell.std() + 0.03 * rng.standard_normal(30_000)
    (fills,) = together([without(truth, slice(15_000, 16_000))], 4)
    assert np.std(fills.mean(0) - truth[15_000:16_000]) < 0.4 * truth[15_000:16_000].std()


@pytest.mark.parametrize(
    ("values", "reason"),
    [(without(SINE, slice(20, 1000)), "only 20 of 1,000"), (without(np.ones(200), slice(5, 9)), "equals 1")],
)
def test_too_little_to_go_on_is_refused_with_the_reason(values, reason):
    with pytest.raises(lightning_app.InputError, match=reason):
        draws(values)


@pytest.mark.slow
def test_reconstructing_does_not_import_lightning():
    script = (
        "import sys, numpy, lightning_app; x = numpy.sin(numpy.arange(99.0)); x[9] = numpy.nan;"
        "lightning_app.reconstruct(x, dt_s=1, draws=2); sys.exit('pytorch_lightning' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_likelihood_prefers_the_fields_that_made_the_error():
    rng = np.random.default_rng(0)
    error = torch.tensor(0.7 * fields(30, 64, *SCALES[1], rng) + 0.3 * fields(30, 64, *SCALES[6], rng))

    def loss(sizes):
        spread = torch.zeros(len(SCALES), dtype=error.dtype)
        spread[list(sizes)] = torch.tensor(list(sizes.values()), dtype=error.dtype)
        return box_nll(error, spread.expand(*error.shape, -1), torch.ones_like(error))

    rivals = [{1: 0.3, 6: 0.7}, {0: 0.7, 6: 0.3}, {2: 0.7, 6: 0.3}, {1: 0.9, 6: 0.4}, {1: 0.5, 6: 0.2}]
    assert loss({1: 0.7, 6: 0.3}) < min(map(loss, rivals))


@pytest.mark.slow
def test_the_summaries_prefer_the_true_belief_and_ignore_what_is_seen():
    shape = (200, 8, KNOTS.size)
    truth = torch.tensor(fields(shape[0], shape[1], *SCALES[1], np.random.default_rng(0)))

    def score(centre, size, seen=0.0):
        spread = truth.new_zeros(*shape, len(SCALES))
        spread[..., 1] = size
        belief = Belief(truth.new_full(shape, centre), truth.new_zeros(shape), spread, torch.zeros_like(spread))
        return summary_score(belief, truth.new_full(shape, seen), truth, [1] * shape[0], np.random.default_rng(1))

    assert score(0, 1) < min(score(0.6, 1), score(-0.6, 1), score(0, 0.4))
    assert score(2, 1, seen=1) < 1e-3


def test_orthogonalising_brings_singular_values_near_one():
    matrix = torch.randn(40, 12, generator=torch.Generator().manual_seed(0)) * torch.logspace(0, -1.5, 12)
    assert torch.linalg.svdvals(orthogonalised(matrix[None])).numpy() == pytest.approx(1, abs=0.35)
