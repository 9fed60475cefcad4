from dataclasses import replace

import numpy as np
import pytest

from lightning_app import InputError, Record, Result, epsd, psd, response_spectrum
from lightning_app.numerics.bands import band
from lightning_app.numerics.ground_motion.intensity import MEASURES
from lightning_app.numerics.ground_motion.kinematics import differentiate
from tests.made_up import made_up


def test_chunked_spectra_are_those_of_each_draw():
    result = replace(made_up(draws=150)[0], periods_s=[0.2, 1], dampings=[0.02, 0.05])
    draws = result.acceleration(result.ensemble)
    np.testing.assert_allclose(result.psd.draws, psd(result.ensemble, 0.02).density, rtol=1e-6)
    np.testing.assert_allclose(result.response.draws[:, 0], response_spectrum(draws, 0.02, [0.2, 1], 0.02))
    np.testing.assert_allclose(result.measures["pga"].draws, np.abs(draws).max(axis=1))
    np.testing.assert_allclose(result.waveform, band(result.ensemble))
    density, found = epsd(result.ensemble, 0.02).density, result.epsd
    expected = [density.mean(axis=0), band(density).low, band(density).high]
    np.testing.assert_allclose([found.mean, found.low, found.high], expected, atol=1e-6 * density.max())
    at = np.searchsorted(found.time_s, found.instant_s)
    np.testing.assert_allclose(found.instants, density[..., at], atol=1e-6 * density.max())
    assert ((found.instant_s > 4.9) & (found.instant_s < 6.1)).all()  # in the gap


def test_zero_fill_loses_the_gaps_energy_and_the_draws_do_not():
    result, truth = made_up(draws=100, gap=slice(200, 400))
    arias, true = result.measures["arias"], result.of_complete(truth).measures["arias"].draws[0]
    assert arias.zero_fill < 0.5 * true
    assert arias.band.low < true < arias.band.high


def test_an_offset_such_as_gravity_changes_no_measure():
    result, _ = made_up()
    lifted = Result(replace(result.record, values=result.record.values + 9.81), result.ensemble + 9.81)
    for name in MEASURES:
        np.testing.assert_allclose(lifted.measures[name].draws, result.measures[name].draws, rtol=1e-9)
    np.testing.assert_allclose(lifted.response.zero_fill, result.response.zero_fill, rtol=1e-9)


def test_a_velocity_sensor_is_converted_draw_by_draw():
    result, _ = made_up(units="m/s", quantity="velocity")
    acceleration = differentiate(result.ensemble, 0.02)
    np.testing.assert_allclose(result.measures["pga"].draws, np.abs(acceleration).max(axis=1), rtol=0.01)
    np.testing.assert_allclose(result.measures["pgv"].draws, np.abs(result.ensemble).max(axis=1), rtol=0.02)
    assert (result.response.units, result.psd.units, result.fourier.units) == ("m/s2", "(m/s)^2/Hz", "m/s")
    assert "differentiated" in result.processing


@pytest.mark.parametrize(
    ("units", "quantity", "dt_s", "response_units"),
    [
        ("counts", "acceleration", 0.02, None),
        ("counts", "velocity", 0.02, None),
        ("m", "displacement", 0.02, None),
        ("Pa", "unknown", 0.02, None),
        ("unknown", "velocity", 0.02, None),
        ("unknown", "unknown", 0.5, None),
        ("unknown", "unknown", 0.02, "unknown"),
    ],
)
def test_other_records_get_spectra_in_their_own_units_and_no_measures(units, quantity, dt_s, response_units):
    result, _ = made_up(dt_s=dt_s, units=units, quantity=quantity)
    assert result.measures == {}
    assert (result.response and result.response.units) == response_units
    assert all(units in spectrum.units for spectrum in (result.psd, result.epsd, result.fourier))


@pytest.mark.parametrize("settings", [{"dampings": [5]}, {"dampings": []}, {"periods_s": [-1]}, {"highpass_hz": 0}])
def test_bad_settings_are_refused_at_once(settings):
    with pytest.raises(InputError):
        Result(Record(np.ones(9), 1), np.ones((2, 9)), **settings)


def test_one_period_or_damping_needs_no_list():
    result = replace(made_up()[0], periods_s=1, dampings=0.02)
    assert result.response.draws.shape == (12, 1, 1)
    assert (result.periods_s, result.dampings) == ((1.0,), (0.02,))


def test_a_corner_that_would_filter_out_everything_is_refused():
    with pytest.raises(InputError, match="25 Hz; lower highpass_hz="):
        replace(made_up()[0], highpass_hz=25).measures  # noqa: B018
