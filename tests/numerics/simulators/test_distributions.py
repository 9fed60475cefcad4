import numpy as np
import pytest
from scipy import stats

from lightning_app.numerics.simulators import Sabetta2021, draw
from lightning_app.records import InputError


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("uniform(5, 7)", stats.uniform(5, 2)),
        (" Log_Uniform( 1e0,100 ) ", stats.loguniform(1, 100)),
        ("normal(-1, 2)", stats.norm(-1, 2)),
        ("normal(9, 10, 2, 30)", stats.truncnorm(-0.7, 2.1, 9, 10)),
        ("lognormal(3, 0.5)", stats.lognorm(0.5, scale=3)),
    ],
)
def test_draws_follow_their_law(text, law):
    rng = np.random.default_rng(0)
    assert stats.kstest([draw(text, rng) for _ in range(1000)], law.cdf).pvalue > 0.01


def test_choices_are_words_or_numbers_and_fixed_values_stay():
    rng = np.random.default_rng(0)
    assert {draw("choice(Normal, strike-slip, 4)", rng) for _ in range(40)} == {"normal", "strike-slip", 4.0}
    assert [draw(value, rng) for value in (6, "1e-3", "reverse")] == [6, 0.001, "reverse"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"magnitude": "unifrom(5, 7)"}, "cannot draw"),
        ({"magnitude": "uniform(7, 5)"}, "cannot draw"),
        ({"magnitude": "uniform(5)"}, "cannot draw"),
        ({"repi_km": "log_uniform(0, 5)"}, "cannot draw"),
        ({"magnitude": "6,5"}, "must be a number"),
        ({"magnitude": 65}, "from 3 to 8.5"),
        ({"magnitude": float("nan")}, "from 3 to 8.5"),
        ({"mechanism": "oblique"}, "one of normal"),
        ({"dt_s": 0}, "positive"),
        ({"dt_s": 50}, "too coarse"),
        ({"dt_s": 1e-9}, "20,000,000"),
    ],
)
def test_a_bad_parameter_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        Sabetta2021(**settings).simulate(np.random.default_rng(0))
