from dataclasses import replace

import numpy as np
import pytest
from scipy import linalg, signal, stats

from lightning_app.glue.checking import check
from lightning_app.networks.imputer import Imputer
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.scoring.hiding import patterns_for
from lightning_app.records import InputError, Record, Recording

AR = [1, -1.2, 0.6]


def autoregression(samples=1500):
    return Record(signal.lfilter([1], AR, np.random.default_rng(0).normal(size=samples)), 0.02)


class Exact(Imputer):
    """The true posterior of the autoregression, with its spread times `factor`."""

    def __init__(self, factor=1.0):
        super().__init__()
        self.factor = factor

    def impute(self, record, draws, seed, progress):
        lost = record.missing
        whitening = signal.lfilter([1, *AR[1:]], [1], np.eye(lost.size)[:, lost], axis=0)
        root = linalg.cholesky(whitening.T @ whitening)
        mean = -linalg.cho_solve((root, False), whitening.T @ signal.lfilter(AR, [1], np.nan_to_num(record.values)))
        noise = linalg.solve_triangular(root, record.rng(seed).normal(size=(lost.sum(), len(draws))))
        ensemble = np.tile(record.values, (len(draws), 1))
        ensemble[:, lost] = mean + self.factor * noise.T
        return ensemble


class White(Imputer):
    """The true posterior of clipped white noise, likewise."""

    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def impute(self, record, draws, seed, progress):
        rail = np.abs(record.values[record.clipped])
        beyond = stats.truncnorm.rvs(rail, np.inf, size=(len(draws), rail.size), random_state=0) - rail
        ensemble = np.tile(record.values, (len(draws), 1))
        ensemble[:, record.clipped] += np.sign(record.values[record.clipped]) * self.factor * beyond
        return ensemble


@pytest.mark.parametrize("pattern", ["random", "gaps"])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "holds"), (0.6, "too narrow"), (2, "wider than needed")])
def test_the_exact_posterior_passes_and_a_distorted_one_is_exposed(pattern, factor, verdict):
    samples = check(autoregression(), Exact(factor), pattern, trials=4).outcomes[0]
    assert samples.verdict == verdict
    for level in (0.5, 0.95):
        expected = 2 * stats.norm.cdf(factor * stats.norm.ppf((1 + level) / 2)) - 1
        assert samples.coverage(level) == pytest.approx(expected, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["random", "gaps"])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "holds"), (0.6, "too narrow")])
def test_a_damaged_record_is_checked_on_damage_like_its_own(damage, factor, verdict):
    record = autoregression()
    record = replace(record, values=np.where(lose(1500, damage, 0.2, np.random.default_rng(0)), np.nan, record.values))
    assert patterns_for(record) == ["alike"]
    (samples,) = check(record, Exact(factor), "alike").outcomes
    assert samples.verdict == verdict


@pytest.mark.parametrize(("factor", "verdict"), [(1, "holds"), (0.3, "too narrow")])
def test_a_clipped_record_is_checked_below_its_rails_without_bias(factor, verdict):
    record = Record(np.random.default_rng(0).normal(size=5000).clip(-1.5, 1.5), 0.02, clip=(-1.5, 1.5))
    assert patterns_for(record) == ["clip"]
    assert check(record, White(factor), "clip").outcomes[0].verdict == verdict


def test_errors_stand_beside_the_simple_fills():
    record = replace(autoregression(), quantity="acceleration", units="m/s2")
    samples, psd, psa = check(record, Exact(), "random", trials=3).outcomes
    assert samples.errors["zero_fill"] == pytest.approx(record.values.std() * np.sqrt(2 / np.pi), rel=0.05)
    assert samples.errors["crps"] < samples.errors["mean"] < samples.errors["linear_fill"] < samples.errors["zero_fill"]
    assert (psd.quantity, psa.quantity) == ("PSD", "PSA")
    assert psd.errors["mean"] < psd.errors["zero_fill"] / 2


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        ("random", {"draws": 10}, "at least 40 draws"),
        ("random", {"share": 0}, "hides no observed sample"),
        ("clip", {"rail": 60}, "between 0 and 1"),
        ("alike", {}, "no missing samples"),
    ],
)
def test_a_check_that_would_mean_nothing_is_refused(pattern, options, message):
    with pytest.raises(InputError, match=message):
        check(autoregression(), Exact(), pattern, **options)


class Copier(Exact):
    """Takes a lost sample from the other channel, of which each is a copy, wherever that has it."""

    def fill(self, recording, draws, seed, progress):
        fills = super().fill(recording, draws, seed, progress)
        for values, record, other in zip(fills, recording, recording.channels[::-1], strict=True):
            seen = other.values[record.lost]
            values[:] = np.where(np.isnan(seen), values, seen)
        return fills


def twins(*gaps):
    values, index = autoregression().values, np.arange(1500)
    channels = (np.where((start <= index) & (index < stop), np.nan, values) for start, stop in gaps)
    return Recording(tuple(Record(each, 0.02, component=name) for name, each in zip("ab", channels, strict=True)))


def test_a_recordings_channels_are_completed_together_unless_apart():
    recording = twins((0, 0), (0, 0))
    together, apart = (
        check(recording, Copier(), "random", trials=1, components=["b"], apart=apart) for apart in (False, True)
    )
    assert list(together) == ["b"]
    assert together["b"].outcomes[0].errors["mean"] < 1e-12 < 0.3 < apart["b"].outcomes[0].errors["mean"]


@pytest.mark.parametrize(("second_gap", "seen"), [((305, 360), False), ((900, 960), True)])
def test_channels_are_hidden_at_once_only_if_they_were_lost_at_once(second_gap, seen):
    checks = check(twins((300, 360), second_gap), Copier(), "alike", trials=6)
    for one in checks.values():
        errors = one.outcomes[0].errors
        assert (errors["mean"] < 0.5 * errors["zero_fill"]) == seen


@pytest.mark.slow
def test_the_mixed_psd_shows_draws_that_lose_how_channels_move_together():
    source = autoregression().values
    noisy = source + 0.05 * np.random.default_rng(1).normal(size=(2, source.size))
    recording = Recording(tuple(Record(each, 0.02, component=name) for name, each in zip("ab", noisy, strict=True)))
    together, apart = (
        check(recording, "default", "gaps", share=0.1, trials=2, apart=apart)["a"].outcomes[-1]
        for apart in (False, True)
    )
    assert together.quantity == "mixed PSD"
    assert together.coverage() > 0.85 and apart.coverage() < 0.65
    assert together.errors["crps"] < 0.2 * apart.errors["crps"]


@pytest.mark.parametrize("factor", [1, -3])
def test_a_channel_is_not_mixed_with_its_copy(factor):
    first = autoregression()
    copy = replace(first, values=factor * first.values, component="copy")
    checks = check(Recording((first, copy)), Exact(), "random", trials=1)
    assert [tally.quantity for tally in checks["copy"].outcomes] == ["samples", "PSD"]


def test_channels_over_different_times_are_not_mixed():
    channels = (replace(autoregression(samples), component=name) for name, samples in (("a", 600), ("b", 500)))
    checks = check(Recording(tuple(channels)), Exact(), "random", trials=1)
    assert [tally.quantity for tally in checks["a"].outcomes] == ["samples", "PSD"]
