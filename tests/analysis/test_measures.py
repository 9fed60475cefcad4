import csv
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import obspy
import pandas as pd
import pytest
import xarray as xr
from scipy import signal

from lightning_app import InputError, Record, generate, load, reconstruct
from lightning_app.analysis.measures.registry import MEASURES
from lightning_app.analysis.settings import CHOICES
from lightning_app.glue.commands import main
from tests import stations
from tests.made_up import Noise


def station():
    """Horizontals that resonate at 2 Hz, the second an upturned copy of the first, and a gap in each channel."""
    north, up = np.random.default_rng(0).normal(0, 0.3, size=(2, 30_000))
    north += 4 * signal.lfilter(*signal.iirpeak(2, Q=10, fs=50), north)
    channels = np.array([north, -2 * north, up])
    channels[:, 9000:9100] = np.nan
    return [Record(row, 0.02, units="counts", component=f"HH{axis}") for row, axis in zip(channels, "NEZ", strict=True)]


def test_every_choice_has_measures():
    assert {measure.choice for measure in MEASURES.values()} == {"", *CHOICES}


@pytest.mark.slow
def test_chosen_measures_reach_the_files_with_their_intervals(tmp_path):
    results = reconstruct(station(), method=Noise(), draws=40, measures=list(CHOICES))
    (report,) = results.write(tmp_path, figures=False)
    folder, joint = report.parent, results.joint
    assert joint["hv_peak_frequency"].band.median == pytest.approx(2, rel=0.03)
    assert np.median(joint["gain_1_2"].band.median) == pytest.approx(2, rel=0.01)
    assert joint["coherence_1_2"].band.low[1:].min() > 0.95
    assert joint["coherence_1_3"].band.high.mean() < 0.02
    low, median, high = joint["phase_1_2"].band
    assert (np.abs(np.abs(median) - 180) < 5).all()
    assert (high - low < 5).all()

    with xr.open_dataset(folder / "joint.nc") as stored:
        np.testing.assert_array_equal(stored["hv"], joint["hv"].draws)
    with (folder / "measures.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["measure"] == "hv_peak")
    assert float(row["low"]) < float(row["median"]) < float(row["high"])
    assert (folder / "coherence_2_3.csv").exists()
    north, up = load(folder / "HHN").measures, load(folder / "HHZ").measures
    assert north["mode_1"].band.median == pytest.approx(2, rel=0.02)
    assert "mode_2" not in north
    assert "mode_1" not in up
    assert up["hm0"].band.median == pytest.approx(4 * 0.3, rel=0.02)
    (why,) = json.loads((folder / "summary.json").read_text())["not_measured"]
    assert "turbulence" in why
    assert all(label in report.read_text() for label in ("Hm0", "Mode 1", "H/V peak frequency", "Coherence"))


def test_the_command_takes_measures_and_says_which_it_cannot_give(tmp_path, capsys):
    np.savetxt(tmp_path / "wind.txt", 10 + 2 * np.sin(np.arange(1000) * np.pi / 7.3))
    arguments = ["reconstruct", str(tmp_path / "wind.txt"), "--dt", "1", "--out", str(tmp_path / "out"), "--no-figures"]
    assert main([*arguments, "--measures", "Turbulence, hv"]) == 0
    assert "Not measured: hv" in capsys.readouterr().out
    measures = load(next(tmp_path.glob("out/*/*/result.nc"))).measures
    assert list(measures) == ["turbulence"]
    assert measures["turbulence"].band.median == pytest.approx(np.sqrt(2) / 10, rel=0.01)


def test_an_unknown_measure_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"coherence, transfer.*'waves2'"):
        reconstruct(np.zeros(100), dt_s=1, measures="waves2")


@pytest.mark.parametrize("samples", [2, 3, 9, 300])
@pytest.mark.parametrize("scale", [0, 1])
def test_tiny_and_dead_records_give_finite_measures(samples, scale):
    rows = scale * np.random.default_rng(0).normal(size=(3, samples))
    records = [Record(row, 0.5, units="m", component=axis) for row, axis in zip(rows, "NEZ", strict=True)]
    results = reconstruct(records, measures=list(CHOICES))
    found = results.joint | results[0].measures
    assert {"hv", "phase_1_3", "tp"} <= found.keys()
    assert all(np.isfinite(estimate.draws).all() for estimate in found.values())
    assert np.isfinite(generate(results, 2)).all()


def test_short_unrelated_channels_are_not_coherent():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    assert reconstruct(table, dt_s=1, measures=["coherence"]).joint["coherence_1_2"].draws.mean() < 0.25


def test_the_phase_allows_for_clocks_that_differ_by_part_of_a_step():
    rng, noon = np.random.default_rng(0), datetime(2020, 1, 1, 12, tzinfo=UTC)
    frequency_hz, phase = rng.uniform(1, 30, (300, 1)), rng.uniform(0, 2 * np.pi, (300, 1))
    records = [
        Record(
            np.sin(2 * np.pi * frequency_hz * (late_s + 0.01 * np.arange(4000)) + phase).sum(0),
            0.01,
            component=name,
            start_time=noon + timedelta(seconds=late_s),
        )
        for name, late_s in (("a", 0), ("b", 0.034))
    ]
    found = reconstruct(records, measures=["transfer"]).joint["phase_1_2"]
    assert np.abs(found.draws[0, (found.axes["frequency_hz"] > 2) & (found.axes["frequency_hz"] < 29)]).mean() < 1


def test_a_height_in_degrees_is_no_angle():
    roll = np.random.default_rng(0).normal(0, 60, 4000)
    height = reconstruct(roll, dt_s=0.5, units="deg", measures=["waves"]).measures["hm0"]
    assert height.draws[0] == pytest.approx(240, rel=0.05)


def test_the_peak_of_hv_lies_where_the_curve_is_usable():
    slow = np.sin(2 * np.pi * 0.8 * stations.TIME_S)
    motions = {"HNE": stations.X + 3 * slow, "HNN": stations.Y, "HNZ": stations.Z}
    stream = obspy.Stream([stations.trace(stations.counts(motion), code) for code, motion in motions.items()])
    inventory = stations.inventory(*(stations.entry(code, stations.full_response()) for code in motions))
    found = reconstruct(stream, inventory=inventory, highpass_hz=1.0, lowpass_hz=6, measures=["hv"]).joint
    assert found["hv"].axes["frequency_hz"][found["hv"].draws[0].argmax()] < 1
    assert 1.25 <= found["hv_peak_frequency"].draws[0] <= 6
