import os

import numpy as np
import obspy
import pytest

from lightning_app import InputError, Record, reconstruct
from lightning_app.networks import checkpoints
from tests.made_up import Noise

SINE = np.sin(2 * np.pi * 2 * np.arange(1000) * 0.01 + 0.3)
GAPPED = np.where(np.arange(1000) // 100 == 4, np.nan, SINE)


@pytest.fixture
def loads(monkeypatch):
    loaded = []
    monkeypatch.setattr(checkpoints, "load_imputer", lambda method, network_class: loaded.append(method) or Noise())
    return loaded


@pytest.fixture
def method(tmp_path, loads):
    (tmp_path / "noise.pt").write_text(f"weights in {tmp_path}")
    return tmp_path / "noise.pt"


def test_nothing_is_computed_until_it_is_asked_for(method):
    result = reconstruct(GAPPED, dt_s=0.01, draws=5, seed=3, method=method)
    assert (result.ensemble.shape, result.seed, result.model) == ((5, 1000), 3, checkpoints.identity(method))
    assert not result.evaluation.known and "epsd" not in vars(result)
    assert result.psd is result.psd


def test_a_model_is_loaded_once_and_again_when_its_file_changes(method, loads):
    for _ in range(2):
        before = reconstruct(GAPPED, dt_s=0.01, draws=1, method=method)
    assert len(loads) == 1
    method.write_text("retrained")
    os.utime(method, ns=(0, 0))
    assert reconstruct(GAPPED, dt_s=0.01, draws=1, method=method).model != before.model


def test_a_complete_record_in_g_comes_back_in_si_with_its_spectra_and_no_model(loads):
    values = 0.1 * np.sin(np.pi * np.arange(6000) * 0.01)
    result = reconstruct(values, dt_s=0.01, units="g", periods_s=[2])
    np.testing.assert_allclose(result.ensemble, np.tile(9.80665 * values, (500, 1)))
    assert np.ravel(result.response.band) == pytest.approx([9.805] * 3, rel=0.01)
    assert result.changed(process=False).response.draws[0] == pytest.approx(9.805, rel=0.001)
    assert (result.response.units, result.model, loads) == ("m/s2", "none", [])


def test_a_stream_or_a_list_of_records_gives_a_list_and_a_trace_gives_one_result(method):
    trace = obspy.Trace(np.ma.masked_invalid(GAPPED), {"delta": 0.01, "channel": "HNE"})
    shares = []
    assert len(reconstruct(obspy.Stream([trace]), draws=2, method=method)) == 1
    assert (
        len(reconstruct([Record(GAPPED, 0.01), Record(SINE, 0.01)], draws=2, method=method, progress=shares.append))
        == 2
    )
    assert shares == [0.5, 0.5]
    assert reconstruct(trace, draws=2, method=method).ensemble.shape == (2, 1000)


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (GAPPED, {"draws": 0}, "number of draws"),
        (GAPPED, {"draws": 2.5}, "number of draws"),
        (GAPPED, {"seed": -1}, "seed"),
        (GAPPED, {"dampings": [5]}, "damping"),
        (GAPPED, {"dt_s": None}, "step"),
        (GAPPED, {"method": "lsmt"}, "no model"),
        (SINE, {"method": "lsmt"}, "no model"),
        (np.full(9, np.nan), {}, "observed|missing"),
        (np.r_[SINE, np.full(1_000_000, np.nan)], {}, "at most 400 draws"),
    ],
)
def test_bad_input_is_refused_before_any_work(loads, values, options, cause):
    with pytest.raises(InputError, match=cause):
        reconstruct(values, **{"dt_s": 0.01, **options})
    assert not loads


def test_metres_per_second_are_ground_velocity_only_when_said_to_be():
    assert reconstruct(SINE, dt_s=0.01, units="cm/s").measures == {}
    pga = reconstruct(SINE * np.hanning(1000), dt_s=0.01, units="cm/s", quantity="velocity").measures["pga"]
    assert pga.band.median == pytest.approx(0.01 * 4 * np.pi, rel=0.01)
