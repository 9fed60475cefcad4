import numpy as np
import pytest

from lightning_app.analysis.likeness import settings_like
from lightning_app.numerics.simulators import Recorded
from lightning_app.records import InputError, Record, Recording

SCENARIO = {"magnitude": 5.5, "repi_km": 20, "vs30_m_s": 600}
METADATA = {"magnitude": 5.5, "epicentral_distance_km": 20, "vs30_m_s": 600}


def recording(metadata=METADATA, **band):
    plain = {"scatter": False, "ripple_db": 0, "flicker_db": 0, "highpass_hz": 0.4, "lowpass_order": 4}
    values = Recorded(dt_s=0.01, **SCENARIO, **plain, **band).simulate(np.random.default_rng(0)).values
    values[np.random.default_rng(1).random(values.size) < 0.1] = np.nan
    return Recording((Record(values, 0.01, metadata=metadata),))


def ends(distribution):
    return map(float, distribution.partition("(")[2].rstrip(")").split(","))


@pytest.mark.parametrize("band", [{"lowpass_hz": 6, "noise_db": -30}, {"lowpass_hz": 14, "noise_db": -45}])
def test_the_scenario_band_and_noise_of_a_damaged_simulation_are_found(band):
    settings = settings_like(recording(**band))
    assert settings.items() >= {**SCENARIO, "dt_s": 0.01}.items()
    for name, true in band.items():
        low, high = ends(settings[name])
        assert low < true < high
    assert Recorded(**settings).simulate(np.random.default_rng(0)).dt_s == 0.01


def test_what_is_unknown_stays_wide_and_what_is_out_of_range_is_brought_within():
    settings = settings_like(recording({"magnitude": 2.0}))
    assert (settings["magnitude"], settings["vs30_m_s"]) == (3, Recorded.vs30_m_s)


@pytest.mark.parametrize(
    ("values", "dt_s", "message"), [(np.arange(99.0), 0.5, "coarse"), (np.ones(99), 0.01, "varies")]
)
def test_what_is_no_accelerogram_is_refused(values, dt_s, message):
    with pytest.raises(InputError, match=message):
        settings_like(Recording((Record(values, dt_s),)))
