import eqsig
import numpy as np
import pytest

from lightning_app.numerics.ground_motion.intensity import intensity_measures
from lightning_app.numerics.ground_motion.kinematics import Filtered, differentiate

TIME_S = np.arange(4001) * 0.005


def wave_packet(frequency_hz=2.0):
    """Displacement, velocity and acceleration in closed form."""
    rate = -(TIME_S - 10) / 2 + 2j * np.pi * frequency_hz
    packet = np.exp(-((TIME_S - 10) ** 2) / 4 + 2j * np.pi * frequency_hz * TIME_S)
    return packet.real, (rate * packet).real, ((rate**2 - 0.5) * packet).real


def test_a_sine_has_its_closed_form_measures():
    found = intensity_measures(3 * np.sin(2 * np.pi * 2 * TIME_S), 0.005)
    expected = {"pga": 3, "arias": np.pi / (2 * 9.80665) * 90, "cav": 120 / np.pi, "d5_75": 14, "d5_95": 18}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.002)


def test_integration_recovers_velocity_and_displacement():
    displacement, velocity, acceleration = wave_packet()
    found = Filtered(acceleration, 0.005, 0.1)
    np.testing.assert_allclose([found.velocity, found.displacement], [velocity, displacement], atol=1e-4)


def test_differentiation_is_right_near_the_nyquist_frequency_and_on_a_trend():
    _, velocity, acceleration = wave_packet(80)
    np.testing.assert_allclose(differentiate(velocity + 3 * TIME_S + 9, 0.005), acceleration + 3, atol=1e-3)


def test_eqsig_agrees():
    acceleration = wave_packet(1.5)[2] + 0.2 * np.roll(wave_packet(5)[2], 300)
    theirs = eqsig.AccSignal(acceleration, 0.005)
    expected = {
        "pga": theirs.pga,
        "pgv": theirs.pgv,
        "pgd": theirs.pgd,
        "arias": eqsig.im.calc_arias_intensity(theirs)[-1],
        "cav": eqsig.im.calc_cav(theirs)[-1],
        "d5_75": eqsig.im.calc_sig_dur(theirs, end=0.75),
        "d5_95": eqsig.im.calc_sig_dur(theirs),
    }
    assert intensity_measures(acceleration, 0.005) == pytest.approx(expected, rel=0.01)


def test_a_fill_with_a_net_impulse_does_not_make_displacement_drift():
    acceleration = np.pad(wave_packet()[2], (0, 40_000))
    acceleration[2000:2100] += 0.5  # plain integration would run away to 52 m
    found = Filtered(acceleration, 0.005, 0.1)
    velocity, displacement = found.velocity, found.displacement
    assert np.abs(displacement).max() < 1.5
    assert np.abs([velocity[-1], displacement[-1]]).max() < 1e-4


def test_a_silent_record_measures_zero():
    assert not np.any(list(intensity_measures(np.zeros((2, 50)), 0.01).values()))
