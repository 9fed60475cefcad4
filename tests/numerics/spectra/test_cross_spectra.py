import numpy as np
import pytest
from obspy.signal.konnoohmachismoothing import konno_ohmachi_smoothing_window
from scipy import signal

from lightning_app import InputError
from lightning_app.numerics.spectra.cross import coherency, horizontal_to_vertical, relation
from lightning_app.numerics.spectra.stationary import peak

RNG = np.random.default_rng(0)


def test_draws_with_gaps_in_either_channel_have_scipys_coherence_and_transfer_function():
    x, y = np.repeat(RNG.normal(size=(2, 1, 3000)), 4, axis=1)
    x[:, 500:700], y[:, 2000:2100] = RNG.normal(size=(4, 200)), RNG.normal(size=(4, 100))
    found = relation(x, y, 0.01, 2.56)
    np.testing.assert_allclose(found.coherence, signal.coherence(x, y, 100)[1], atol=1e-12)
    np.testing.assert_allclose(found.transfer, signal.csd(x, y, 100)[1] / signal.welch(x, 100)[1], atol=1e-12)


def test_a_delayed_copy_in_noise_has_the_closed_forms():
    x, noise = RNG.normal(size=(2, 200_000))
    y = 2 * np.roll(x, 3) + noise
    frequency_hz, coherence, transfer = relation(x, y, 0.01)
    delay = np.exp(-2j * np.pi * frequency_hz * 0.03)
    np.testing.assert_allclose(coherence[1:], 4 / 5, atol=0.05)
    np.testing.assert_allclose(transfer[1:], 2 * delay[1:], atol=0.15)
    np.testing.assert_allclose(coherency([x, y], 0.01)[1][3:-3, 1, 0], np.sqrt(4 / 5) * delay[3:-3], atol=0.05)


def test_a_dead_channel_is_coherent_with_nothing_and_unequal_channels_are_refused():
    assert not np.any(relation(np.zeros(999), RNG.normal(size=999), 0.01)[1:])
    with pytest.raises(InputError, match="one shape"):
        relation(np.zeros(999), np.zeros(998), 0.01)


def test_h_over_v_finds_a_sites_resonance_however_the_sensor_is_turned():
    north, east, up = RNG.normal(size=(3, 2, 100_000))
    site = signal.iirpeak(2, Q=2, fs=50)
    north, east = (side + 4 * signal.lfilter(*site, side) for side in (north, east))
    found = horizontal_to_vertical(north, east, up, 0.02)
    peak_hz, height = peak(*found)
    assert peak_hz == pytest.approx([2, 2], rel=0.06)
    assert height == pytest.approx([5, 5], rel=0.08)
    turned = horizontal_to_vertical(0.6 * north + 0.8 * east, 0.6 * east - 0.8 * north, up, 0.02)
    np.testing.assert_allclose(turned[1], found[1])

    bins_hz, power = signal.welch(np.stack([north[0], east[0], up[0]]), 50, nperseg=2048)
    smoothed = power @ konno_ohmachi_smoothing_window(bins_hz, found[0][40], 40)
    assert found[1][0, 40] == pytest.approx(np.sqrt(smoothed[:2].mean() / smoothed[2]))
