import csv
import json

import numpy as np
import pytest
import xarray as xr
from scipy import signal

from lightning_app import InputError, Record, generate, load, reconstruct
from lightning_app.analysis.measures import MEASURES
from lightning_app.analysis.settings import CHOICES
from lightning_app.glue.commands import main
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
