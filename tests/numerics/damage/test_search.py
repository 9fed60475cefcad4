import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from lightning_app.numerics.damage import find_damage

TIME_S = np.arange(1000) * 0.01
SINE = np.sin(2 * np.pi * 2 * TIME_S + 0.3)
COUNTS = np.round(5000 + 1000 * SINE)
GAP = (np.arange(1000) >= 400) & (np.arange(1000) < 500)
seeds = st.integers(0, 2**16)


def quake(seed, size=3000):
    noise = signal.lfilter(*signal.butter(4, 0.2), np.random.default_rng(seed).normal(size=size))
    rise = np.linspace(0, 8, size)
    return noise * (0.002 + rise**2 * np.exp(-2 * rise))


def missing(values):
    damage = find_damage(values)
    assert damage.rails is None
    return np.isnan(damage.values)


def clipped(values):
    damage = find_damage(values)
    assert not damage.causes
    return damage.values <= damage.rails[0], damage.values >= damage.rails[1]


@pytest.mark.parametrize("values", [SINE, COUNTS], ids=["sine", "counts"])
@pytest.mark.parametrize("fill", [0, -(2**31), -12345, 999999, -7777, 1e20, 0.123])
def test_a_filled_gap_is_found_exactly(values, fill):
    assert np.array_equal(missing(np.where(GAP, fill, values)), GAP)


@pytest.mark.parametrize("rounded", [False, True])
def test_a_straight_line_is_found(rounded):
    values = np.round(quake(0, 1000) * 1e6)
    line = np.interp(TIME_S, TIME_S[~GAP], values[~GAP])
    assert np.array_equal(missing(line.round() if rounded else line), GAP)


@pytest.mark.parametrize("fill", [0, -999, -12345])
def test_scattered_single_fills_are_found(fill):
    lost = np.random.default_rng(1).random(3000) < 0.3
    lost[[0, -1]] = False
    assert np.array_equal(missing(np.where(lost, fill, quake(1))), lost)


def test_a_marker_within_the_range_counts_only_where_the_signal_jumps_to_it():
    values = np.round(30_000 * np.sin(np.arange(5000) / 300))
    values[np.abs(values + 12345).argmin()] = -12345
    assert not missing(values).any()
    values[[300, 400, 500]] = -12345
    assert missing(values)[[300, 400, 500]].all()


def test_a_lone_spike_is_lost():
    values = COUNTS.copy()
    values[123] = -8e6
    assert np.flatnonzero(missing(values)).tolist() == [123]


@pytest.mark.parametrize(
    "values",
    [
        SINE,
        COUNTS,
        SINE.astype("f4").astype(float),
        np.sin(2 * np.pi * 2 * TIME_S).round(6),
        np.sin(2 * np.pi * 10 * TIME_S) * np.minimum(TIME_S, 1),
        np.pad(quake(0), 500),
        np.round(SINE * np.exp(-TIME_S), 3),
        np.r_[np.zeros(19), -1, np.zeros(49), -1, np.zeros(18), np.round(quake(0)[400:] * 1e4)],
        np.repeat(quake(0, 500), 4),
        np.zeros(100),
        np.full(100, np.nan),
        np.array([1.0]),
    ],
    ids=[
        "sine",
        "counts",
        "single",
        "crossings",
        "tone",
        "padded",
        "dying",
        "onset",
        "held",
        "zeros",
        "nothing",
        "one",
    ],
)
def test_whole_signals_raise_no_alarm(values):
    assert np.array_equal(missing(values), np.isnan(values))


@given(seeds, st.sampled_from([30, 300, 1e4, 1e7]))
def test_quiet_quantised_stretches_raise_no_alarm(seed, peak):
    values = quake(seed)
    assert not missing(np.round(values / np.abs(values).max() * peak)).any()


@given(seeds, st.integers(100, 1500), st.integers(6, 400), st.sampled_from([1e-9, 1, 1e6]))
def test_a_zero_filled_gap_is_found_at_any_scale(seed, start, length, scale):
    values = quake(seed) * scale
    values[start : start + length] = 0
    assert np.array_equal(missing(values), values == 0)


def test_uneven_unequal_rails():
    low, high = clipped(np.clip(SINE, -0.6, 0.8) + np.random.default_rng(0).uniform(-0.002, 0.002, 1000))
    assert np.array_equal(low, SINE <= -0.6) and np.array_equal(high, SINE >= 0.8)
    assert (low.sum(), high.sum()) == (300, 220)


@given(seeds, st.floats(0.1, 0.6), st.floats(0.1, 0.6))
def test_flat_rails_are_found_exactly(seed, low_share, high_share):
    values = quake(seed)
    rails = low_share * values.min(), high_share * values.max()
    assert find_damage(np.clip(values, *rails)).rails == rails


def test_one_rail_leaves_the_other_side_open():
    assert find_damage(np.minimum(SINE, 0.5)).rails == (-np.inf, 0.5)


def test_a_plateau_below_its_overshoot_is_the_rail():
    truth = quake(2)
    rail = truth.max() / 4
    values = np.minimum(truth, rail) + np.random.default_rng(0).normal(size=truth.size) * rail * 1e-5
    values[truth.argmax()] = 1.02 * rail
    assert clipped(values)[1][truth >= rail].all()
    assert find_damage(values).rails[1] == pytest.approx(rail, rel=0.005)


def test_clipping_and_a_fill_are_told_apart():
    damage = find_damage(np.where(GAP, 0, np.clip(COUNTS, 4400, 5800)))
    assert damage.rails == (4400, 5800)
    assert np.array_equal(np.isnan(damage.values), GAP)


def test_counts_that_wrapped_round_are_clipped_on_the_side_they_left():
    truth = np.round(33_500 * np.sin(np.linspace(0, 3, 2000)) + np.random.default_rng(0).normal(size=2000) * 50)
    damage = find_damage((truth + 2**15) % 2**16 - 2**15)
    assert damage.rails == (-np.inf, 2**15)
    assert (damage.values[truth >= 2**15] == 2**15).all()
    kept = damage.values < 2**15
    assert np.array_equal(damage.values[kept], truth[kept]) and kept.sum() > 0.98 * (truth < 2**15).sum()


STEP = np.arange(2000)
NOISE = np.random.default_rng(0).normal(size=STEP.size)
WIND = (3 + signal.lfilter([0.5], [1, -0.98], NOISE)).round(1)
TEST_SIGNALS = {
    "pulse on a noisy baseline": np.exp(-(((STEP - 900) / 10) ** 2)) + NOISE / 1000,
    "square": signal.square(STEP / 8),
    "noisy square": signal.square(STEP / 22) + NOISE / 200,
    "triangle": signal.sawtooth(2 * np.pi * STEP / 100, 0.5),
    "sweep": signal.chirp(STEP, 0, 2000, 2 / 137.7),
    "five samples a cycle": (np.sin(0.4 * np.pi * STEP) * np.minimum(STEP / 300, 1)).round(3),
    "impact": np.where(STEP < 500, 0, np.exp((500 - STEP) / 30) * np.cos(STEP - 500)) + NOISE / 1000,
    "wind with calms": np.maximum(WIND, 0),
    "held with a tied peak": np.repeat(np.r_[quake(0, 500), [quake(0, 500).max()] * 2, 0.1, 0].round(2), 5),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", TEST_SIGNALS)
def test_signals_that_resemble_damage_raise_no_alarm(name):
    assert not missing(TEST_SIGNALS[name]).any()


def test_repeats_of_detrended_counts_are_not_straight_fills():
    counts = np.round(1.2 * NOISE)
    counts[1000:1030] = 0
    assert not find_damage(counts + STEP * 1e-4).causes


def test_zeros_that_wind_does_not_come_down_to_are_a_fill():
    assert np.array_equal(missing(np.where(GAP, 0, WIND[:1000] + 10)), GAP)


def test_many_impossible_values_are_one_finding():
    assert len(find_damage(np.where(GAP, 1e30 * (2 + SINE), SINE)).causes) == 1
