import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from lightning_app import Record, Result, check, generate, load, reconstruct
from lightning_app.glue.commands import main
from lightning_app.numerics.scoring.simple_fills import linear_fill
from lightning_app.numerics.spectra.steady import direction_and_spread_deg
from lightning_app.numerics.unwrapping import unwrapped, unwrapped_fills
from lightning_app.records.angles import COMPASS, Circle, circle_of
from tests.made_up import Noise

VEERING = signal.lfilter([1], [1, -0.99], np.random.default_rng(0).normal(0, 2, 1500))  # within 48° of north
LOST = np.arange(VEERING.size) % 150 // 30 == 2
RADIANS = Circle(0, 2 * np.pi)


def apart(first, second):
    return np.abs((first - second + 180) % 360 - 180)


@pytest.mark.parametrize(
    ("name", "units", "values", "expected"),
    [
        ("wind direction", "deg", 20 + VEERING / 5, COMPASS),
        ("WDIR", "unknown", 20 + VEERING / 5, COMPASS),
        ("WindDir_Avg", "unknown", VEERING % 360, COMPASS),
        ("channel", "degT", 20 + VEERING / 5, COMPASS),
        ("channel", "°", VEERING % 360, COMPASS),
        ("channel", "unknown", VEERING % 360, COMPASS),
        ("yaw", "degrees", VEERING, Circle(-180, 360)),
        ("channel", "deg", VEERING % 360 - 180, Circle(-180, 360)),
        ("channel", "rad", np.radians(VEERING % 360), RADIANS),
        ("heading", "unknown", np.radians(VEERING % 360), RADIANS),
        ("wind direction", "deg CW from true north", 20 + VEERING / 5, COMPASS),
        ("wind direction", "avg", 20 + VEERING / 5, COMPASS),
        ("dirección", "o", 20 + VEERING / 5, COMPASS),
        ("wind direction", "azimuthal units", VEERING % 360, COMPASS),
        ("channel", "unknown", VEERING % 360 - 180, Circle(-180, 360)),
        ("wind direction", "deg", (VEERING % 360).round() - 12, Circle(-12, 360)),
        ("wind direction", "mV", 200 + VEERING, None),
        ("bearing load", "unknown", 200 + VEERING, None),
        ("air temperature", "degrees", 200 + VEERING, None),
        ("channel", "degrees", 12 + VEERING / 5, None),
        ("channel", "deg C", VEERING % 360, None),
        ("tilt", "deg", VEERING / 20, None),
        ("tilt", "rad", np.abs(VEERING) / 900, None),
        ("WindDir_SD1", "deg", np.abs(VEERING), None),
        ("X direction", "unknown", VEERING, None),
        ("direction 1", "unknown", VEERING / 100, None),
        ("heading", "deg", 30 * VEERING, None),
        ("CO2", "unknown", np.where(LOST, 0, 345 + VEERING / 5), None),
    ],
)
def test_directions_are_told_from_other_channels(name, units, values, expected):
    assert circle_of(values, units, name) == expected


@given(st.integers(0, 2**32 - 1), st.floats(0, 360))
def test_unwrapping_gives_back_a_walk_and_fills_that_stray(seed, start):
    walk = start + np.cumsum(np.random.default_rng(seed).uniform(-20, 20, 300))
    lost = np.arange(300) // 50 == 3
    walk[200:] += walk[149] - walk[200]  # so that the short way across the gap is the true one
    fills = walk[149] + np.outer([0, 300, -500], np.sin(np.linspace(0, np.pi, 50)))
    values = np.where(lost, np.nan, walk % 360)
    turns = (unwrapped(values, COMPASS) - walk)[~lost]
    assert np.ptp(turns) < 1e-9
    np.testing.assert_allclose(unwrapped_fills(fills % 360, values, lost, COMPASS), fills + turns[0], atol=1e-9)


def test_a_wild_reading_adds_no_turn_and_a_gap_in_steady_turning_hides_several():
    assert np.ptp(unwrapped(np.array([10, 5, 0, 170, 340, 355, 5.0]), COMPASS)[[0, -1]]) == 5
    turning = 25.0 * np.arange(100)
    found = unwrapped(np.where(np.arange(100) // 30 == 1, np.nan, turning % 360), COMPASS)
    assert found[-1] - found[0] == pytest.approx(turning[-1])


def test_the_mean_direction_and_its_spread_have_their_known_values():
    angles = np.stack([np.tile([350, 10], 180), np.arange(360)])
    mean_deg, spread_deg = direction_and_spread_deg(angles)
    assert apart(mean_deg[0], 0) < 1e-9
    assert spread_deg == pytest.approx([10, 360 / np.sqrt(12)], rel=0.002)


def test_all_that_is_said_of_a_direction_is_the_same_at_north_as_at_south(tmp_path):
    draws = VEERING + LOST * np.random.default_rng(1).normal(0, 4, (40, VEERING.size))

    def facing(degrees):
        ensemble = (draws - VEERING.mean() + degrees) % 360
        return Result(Record(np.where(LOST, np.nan, ensemble[0]), 0.05, component="heading"), ensemble)

    north, south = load(facing(0).save(tmp_path)), facing(180)
    np.testing.assert_allclose(north.psd.draws, south.psd.draws, rtol=1e-6)
    np.testing.assert_allclose(north.psd.zero_fill, south.psd.zero_fill, rtol=1e-6)
    np.testing.assert_allclose(north.epsd.mean, south.epsd.mean, rtol=1e-2)
    for ours, theirs in (
        (north.waveform, south.waveform),
        (each.measures["mean_direction"].band for each in (north, south)),
    ):
        assert apart(np.array(ours), np.array(theirs) - 180).max() < 1e-6
        np.testing.assert_allclose(ours.high - ours.low, theirs.high - theirs.low, atol=1e-6)
        assert 0 <= np.min(ours.median) <= np.max(ours.median) <= 360
    assert north.verdict.lines() == south.verdict.lines()
    assert north.response is None
    assert apart(north.zero_filled[LOST], 0).max() < 5
    assert apart(linear_fill(north.record), 0).max() < 60
    assert north.apply(np.max).draws.min() > 359
    new = generate(north, 2)
    assert new.min() >= 0 and apart(new, 0).max() < 90


@pytest.mark.slow
def test_a_wind_near_north_is_filled_near_north_by_the_command(tmp_path):
    values = np.where(LOST, np.nan, VEERING.round(1) % 360)
    table = np.c_[np.arange(values.size), values]
    np.savetxt(tmp_path / "mast.csv", table, "%g", ",", header="time (s),wind direction (deg)", comments="")
    assert main(["reconstruct", str(tmp_path / "mast.csv"), "--draws", "40", "--out", str(tmp_path / "out")]) == 0
    (home,) = (path.parent for path in tmp_path.glob("out/*/*/result.nc"))
    result = load(home)
    np.testing.assert_allclose(result.ensemble[:, ~LOST], np.tile(values[~LOST], (40, 1)), atol=1e-9)
    assert 0 <= result.ensemble.min() <= result.ensemble.max() <= 360
    assert apart(result.ensemble, VEERING).max() < 45
    with (home / "record.csv").open() as file:
        low, high = np.array([(row["low"], row["high"]) for row in csv.DictReader(file)], float)[LOST].T
    assert (high - low).max() < 45
    assert np.mean((VEERING[LOST] - low) % 360 <= high - low) > 0.85
    assert np.ptp(result.plot("record", truth=np.where(LOST, VEERING % 360, result.draw(0))).axes[0].get_ylim()) < 150


@pytest.mark.slow
def test_a_check_scores_radians_on_the_circle():
    record = Record(np.radians(VEERING % 360), 1.0, units="rad")
    samples, spectrum = check(record, "default", "gaps", trials=2, draws=40).outcomes
    assert samples.errors["mean"] < samples.errors["zero_fill"] < np.radians(20)
    assert min(samples.coverage(), spectrum.coverage()) > 0.85


def test_only_a_fill_of_zeros_is_damage_in_a_direction():
    values = (200 + VEERING).round()
    values[300:400], values[900:950] = values[299], 0
    about = {"dt_s": 1, "units": "deg", "detect": True, "method": Noise(), "draws": 1}
    assert np.flatnonzero(reconstruct(values, **about).record.lost).tolist() == list(range(900, 950))
    assert not reconstruct(10 * (VEERING / 10).round() % 360, **about).record.lost.any()


def test_uneven_headings_are_resampled_through_north():
    time_s = np.arange(600) + np.random.default_rng(0).uniform(-0.3, 0.3, 600)
    table = pd.DataFrame({"time (s)": time_s, "heading (deg)": 20 * np.sin(time_s / 5) % 360})
    (result,) = reconstruct(table, method=Noise(), draws=1)
    assert "resampled" in " ".join(result.record.findings)
    assert np.nanmax(apart(result.record.values, 0)) < 20.1


@pytest.mark.parametrize(("mean_deg", "marker"), [(0, -1), (0, -99), (0, 990), (90, -99)])
def test_the_one_value_off_the_compass_marks_lost_directions(mean_deg, marker):
    values = np.where(LOST, marker, (mean_deg + VEERING).round() % 360)
    table = pd.DataFrame({"time (s)": np.arange(values.size), "wind direction (deg)": values})
    (result,) = reconstruct(table, detect=True, method=Noise(), draws=1)
    assert result.record.circle == COMPASS
    np.testing.assert_array_equal(result.record.lost, LOST)
