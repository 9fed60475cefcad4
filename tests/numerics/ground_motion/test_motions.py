import numpy as np
import pytest
from scipy import signal

from lightning_app import epsd, response_spectrum
from lightning_app.numerics.ground_motion.compatible import compatible_motions, steadied

DT_S, SAMPLES = 0.02, 1000


@pytest.fixture(scope="module")
def source():
    """A sudden burst, high-passed as providers' records are: the hard case for long periods."""
    time_s = np.arange(SAMPLES) * DT_S
    burst = np.random.default_rng(2).normal(size=SAMPLES) * np.exp(-np.abs(time_s - 4) / 3) * (time_s > 4)
    return signal.sosfilt(signal.butter(6, [1, 10], "bandpass", fs=1 / DT_S, output="sos"), burst)


@pytest.fixture(scope="module")
def motions(source):
    return compatible_motions(epsd(source, DT_S), SAMPLES, DT_S, 300, 0, source[None])


@pytest.mark.slow
def test_motions_hold_the_sources_energy_with_or_without_the_correction(source, motions):
    for drawn in (motions, compatible_motions(epsd(source, DT_S), SAMPLES, DT_S, 300, 0)):
        assert np.mean(drawn**2) == pytest.approx(np.mean(source**2), rel=0.05)


def test_the_median_spectrum_follows_the_source_with_no_long_period_bias(source, motions):
    def ratio(drawn, periods_s):
        return np.median(response_spectrum(drawn, DT_S, periods_s), 0) / response_spectrum(source, DT_S, periods_s)

    assert np.abs(ratio(motions, np.geomspace(0.1, 4, 30)) - 1).mean() < 0.25
    assert ratio(motions, [4, 6, 10]) == pytest.approx(1, abs=0.25)
    assert ratio(compatible_motions(epsd(source, DT_S), SAMPLES, DT_S, 50, 0), [10]) > 1.5


def test_motions_differ_and_end_at_rest(motions):
    displacement = motions.cumsum(axis=1).cumsum(axis=1)
    assert np.abs(displacement[:, -2:]).max() < 1e-8 * np.abs(displacement).max()
    assert np.log(response_spectrum(motions, DT_S, 1)).std() > 0.15


def test_a_motion_does_not_depend_on_how_many_are_drawn(source, motions):
    few = compatible_motions(epsd(source, DT_S), SAMPLES, DT_S, 3, 0, source[None])
    np.testing.assert_allclose(few, motions[:3], atol=1e-10)


def test_motions_of_a_steady_process_have_its_peaks():
    sos = signal.butter(2, [0.1, 0.2], "bandpass", output="sos")
    sea = signal.sosfilt(sos, np.random.default_rng(0).normal(size=(50, 2000)))
    drawn = compatible_motions(steadied(epsd(sea[0], 0.25)), 2000, 0.25, 50, 0)
    assert drawn.var() == pytest.approx(sea[0].var(), rel=0.05)
    assert np.abs(drawn).max(axis=1).mean() / drawn.std() == pytest.approx(
        np.abs(sea).max(axis=1).mean() / sea.std(), rel=0.08
    )
