"""The regression behind links, and the search for failures in their parents."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lightning_app.numerics.gaussian.failures import without_failures
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.regression import Regression
from lightning_app.records import Record
from tests.made_up import small_earthquake


def test_the_gain_in_evidence_is_that_of_the_dense_normal_distributions():
    rng = np.random.default_rng(0)
    regressors = rng.standard_normal((6, 400))
    target = rng.normal(0, 0.5, 6) @ regressors + rng.standard_normal(400)
    signals = np.r_[[target], regressors]
    found = Regression.of(signals @ signals.T, 400, np.array([0, 0, 0, 1, 1, 1]))

    def evidence(kept, noise):
        scaled = found.spread[kept, None] * regressors[kept]
        return stats.multivariate_normal(cov=scaled.T @ scaled + noise * np.eye(400)).logpdf(target)

    noise = np.sum((target - found.spread * found.mean @ regressors) ** 2) / 394
    first, every = np.arange(6) < 3, np.ones(6, bool)
    assert found.gain == pytest.approx(evidence(every, noise) - evidence(~every, np.mean(target**2)), abs=0.05)
    assert found.gain_of(first) == pytest.approx(evidence(every, noise) - evidence(~first, noise), rel=0.002)


def checked(neighbour, truth, start):
    values = truth.copy()
    values[start : start + 100] = values[2800:2850] = np.nan
    pair = [Observation.of(Record(each, 0.01)) for each in (values, neighbour)]
    return without_failures(pair, [False, False])[1]


@pytest.mark.slow
@given(seed=st.integers(0, 99), start=st.integers(900, 1400))
def test_a_dropout_in_the_shaking_is_set_aside_and_sound_motion_is_not(seed, start):
    truth = small_earthquake(seed)
    noise = 1e-3 * np.random.default_rng(seed).standard_normal(truth.size)
    dropout = np.abs(np.arange(truth.size) - start - 49.5) < 50
    assert not checked(truth + noise, truth, start).places.size
    lost = checked(truth * ~dropout + noise, truth, start).lost
    assert lost[dropout].all() and lost.sum() < 250
