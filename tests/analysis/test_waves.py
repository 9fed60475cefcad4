import csv
from datetime import UTC, datetime

import numpy as np
import pytest

from lightning_app import InputError, Record, Result, load, reconstruct
from lightning_app.glue.commands import main
from tests.made_up import Noise

TZ_OVER_TP = 0.74  # of a Pierson-Moskowitz sea up to four times its peak frequency


def sea(duration_s, dt_s, hs_m=1.0, tp_s=8.0):
    """With a Pierson-Moskowitz spectrum and random phases."""
    samples = round(duration_s / dt_s)
    cycles = np.maximum(np.fft.rfftfreq(samples, dt_s) * tp_s, 0.01)
    density = 5 / 16 * hs_m**2 * tp_s * cycles**-5 * np.exp(-1.25 * cycles**-4)
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(cycles.size))
    return np.fft.irfft(np.sqrt(density * samples / dt_s / 2) * phases, samples)


def swing(duration_s, dt_s, size_m=1.0, period_s=12.42 * 3600):
    return size_m * np.sin(2 * np.pi * np.arange(round(duration_s / dt_s)) * dt_s / period_s)


def noise(duration_s, dt_s, size_m):
    return np.random.default_rng(1).normal(0, size_m, round(duration_s / dt_s))


def measured(values, dt_s, **options):
    result = reconstruct(values, dt_s=dt_s, units="m", **{"measures": "waves", **options})
    return {name: float(estimate.band.median) for name, estimate in result.measures.items()}


@pytest.mark.parametrize(
    ("duration_s", "dt_s", "hs_m", "tp_s", "rest"),
    [
        (3 * 3600, 0.5, 1, 8, swing),
        (24 * 3600, 0.5, 1, 8, swing),
        (3600, 1 / 16, 0.5, 8, lambda *size: noise(*size, 0.01)),
        (3600, 0.5, 0.1, 8, lambda *size: noise(*size, 0.01) + swing(*size, 0.3, 200)),
        (600, 0.02, 0.08, 1.1, lambda *size: noise(*size, 0.001) + swing(*size, 0.02, 15)),
        (300, 0.02, 0.04, 1.2, lambda *size: swing(*size, 0.03, 14)),
        (900, 1 / 32, 0.3, 2.8, lambda *size: swing(*size, 0.06, 33)),
        (3600, 0.5, 0.3, 8, lambda *size: swing(*size, 0.3, 45)),
    ],
    ids=["tide", "day of tide", "noise", "calm and surge", "tank with a seiche", "strong seiche", "flume", "harbour"],
)
def test_waves_are_measured_without_what_else_the_sensor_shows(duration_s, dt_s, hs_m, tp_s, rest):
    found = measured(sea(duration_s, dt_s, hs_m, tp_s) + rest(duration_s, dt_s), dt_s)
    assert found["hm0"] == pytest.approx(hs_m, rel=0.05)
    assert [found["tp"], found["tz"]] == pytest.approx([tp_s, TZ_OVER_TP * tp_s], rel=0.06)


@pytest.mark.parametrize(("swell", "chop"), [((1, 15), (0.4, 3)), ((0.3, 12), (0.4, 2.2))])
@pytest.mark.parametrize("dt_s", [0.25, 1 / 16])
def test_the_band_holds_both_swell_and_chop(swell, chop, dt_s):
    found = measured(sea(3600, dt_s, *swell) + sea(3600, dt_s, *chop)[::-1], dt_s)
    assert found["hm0"] == pytest.approx(np.hypot(swell[0], chop[0]), rel=0.02)


@pytest.mark.parametrize("period_s", [0.8, 3, 10])
def test_a_tanks_regular_waves_are_no_seiche(period_s):
    found = measured(swing(120, 0.02, 0.05, period_s) + noise(120, 0.02, 0.005), 0.02)
    assert [found["hm0"], found["tp"]] == pytest.approx([0.2 / np.sqrt(2), period_s], rel=0.02)


def test_the_band_can_be_set_and_is_stated():
    found = measured(sea(7200, 0.5) + swing(7200, 0.5, 0.1, 200), 0.5, wave_band_hz=(0.002, 0.02), measures=None)
    assert [found["hm0"], found["tp"]] == pytest.approx([0.4 * np.sqrt(0.5), 200], rel=0.02)
    assert (found["wave_band_low"], found["wave_band_high"]) == (0.002, 0.02)
    with pytest.raises(InputError, match="two rising frequencies"):
        measured(np.zeros(9), 1, wave_band_hz=(0.5, 0.03))


def test_a_tide_gauge_has_no_waves():
    assert measured(swing(86_400, 360), 360) == {}


@pytest.mark.parametrize("dt_s", [0.5, 0.025], ids=["short", "long"])
def test_each_half_hour_has_its_own_sea_state_and_interval(dt_s):
    heights, samples = np.array([1.0, 2.0, 1.5]), round(1800 / dt_s)
    truth = np.concatenate([sea(1800, dt_s, height) for height in heights]) + swing(5400, dt_s)
    lost = np.abs(np.arange(truth.size) / samples - 1.5) < 0.05
    draws = truth + lost * np.linspace(-1, 1, 5)[:, None] * np.roll(sea(5400, dt_s, 2), 99)
    result = Result(Record(np.where(lost, np.nan, truth), dt_s, units="m"), draws, more_measures="waves")
    low, median, high = result.sea_states["hm0"].band
    assert median == pytest.approx(heights, rel=0.05)
    assert (high - low > 0.01).tolist() == [False, True, False]
    assert result.sea_states["tz"].axes["time_s"].tolist() == [900, 2700, 4500]
    assert result.of_complete(truth).sea_states["hm0"].draws[0] == pytest.approx(result.sea_states["hm0"].draws[2])


def test_a_record_shorter_than_two_sea_states_has_none():
    assert reconstruct(sea(2400, 0.5), dt_s=0.5, measures="waves", method=Noise()).sea_states == {}


@pytest.mark.slow
def test_the_command_writes_the_sea_states_of_a_damaged_record_on_a_tide(tmp_path, capsys):
    truth, start_s = sea(7 * 3600, 1) + swing(7 * 3600, 1, 2), datetime(2024, 1, 1, tzinfo=UTC).timestamp()
    lost = np.abs(np.arange(truth.size) - 12_600) < 2000
    rows = np.c_[start_s + np.arange(truth.size), truth][~lost]
    np.savetxt(tmp_path / "gauge.csv", rows, "%.4f", ",", header="time (s),elevation (m)", comments="")
    options = ["--wave-band", "0.04", "0.4", "--draws", "40", "--no-figures", "--out", str(tmp_path / "out")]
    assert main(["reconstruct", str(tmp_path / "gauge.csv"), *options]) == 0
    assert "Waves from 0.04 to 0.4 Hz: Hm0 " in capsys.readouterr().out

    (table,) = tmp_path.glob("out/*/*/sea_states.csv")
    with table.open() as file:
        rows = list(csv.DictReader(file))
    assert [len(rows), rows[1]["start_time"], rows[6]["filled_share"]] == [14, "2024-01-01T00:30:00+00:00", "1.0"]
    assert float(rows[6]["hm0_low"]) < 1 < float(rows[6]["hm0_high"]) < 1.5
    result = load(table.parent)
    assert result.sea_states["tp"].band.median == pytest.approx([float(row["tp_median"]) for row in rows], rel=1e-5)
    assert np.std((result.waveform.median - truth)[lost]) < 0.3
