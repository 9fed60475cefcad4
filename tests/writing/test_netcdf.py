from dataclasses import asdict, replace
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
import xarray as xr

from lightning_app import InputError, load
from lightning_app.records import Finding, Flag, Input, Response, Sensor, Source
from lightning_app.writing import netcdf
from tests.made_up import made_up

ABOUT = {
    "clip": (-np.inf, 5.0),
    "name": "<script>Çay",
    "start_time": datetime(2009, 4, 6, 1, 32, 39, 5000, tzinfo=UTC),
    "metadata": {"station": "GSA", "magnitude": 6.3},
    "flags": (Flag(Finding.REPEATED_ROWS, {"count": 2}),),
    "sensor": Sensor(15.0, response=Response(np.array([0.01, 25]), np.array([0.5j, 1]))),
    "source": Source(corrected=True, inputs=(Input("a.csv", "f00"),), inventory=Input("a.xml", "ba4")),
}


@pytest.mark.parametrize("about", [ABOUT, {"units": "counts", "draws": 1, "gap": slice(9, 400)}, {"gap": slice(0)}])
def test_a_result_comes_back_whole(tmp_path, about):
    result = replace(
        made_up(**about)[0], seed=2**62, model="m@1", periods_s=(1.0, 0.2), dampings=(0.02, 0.05), highpass_hz=0.3
    )
    loaded = load(result.save(tmp_path).parent)
    assert loaded.evaluation.known.keys() == result.estimates.keys()
    np.testing.assert_equal(asdict(loaded), asdict(result))
    for name in ("psd", "fourier", "response"):
        ours, theirs = getattr(loaded, name), getattr(result, name)
        np.testing.assert_equal(ours and asdict(ours), theirs and asdict(theirs))
    for name, values in asdict(result.epsd).items():
        if name != "units":
            np.testing.assert_allclose(getattr(loaded.epsd, name), values, rtol=1e-6, atol=1e-30)
    np.testing.assert_equal(*({name: asdict(m) for name, m in each.measures.items()} for each in (loaded, result)))


def test_xarray_alone_reads_the_documented_layout(tmp_path):
    result, _ = made_up()
    with xr.open_dataset(result.save(tmp_path / "a.nc")) as dataset:
        assert dataset.ensemble.dims == ("draw", "time")
        assert dataset.psa.dims == ("draw", "damping", "period")
        assert (dataset.ensemble.units, dataset.pgv.units, dataset.format_version) == ("m/s2", "m/s", 3)
        assert dataset.time[1] == 0.02
        assert dataset.d5_95.dtype == float
        np.testing.assert_array_equal(dataset.filled, result.record.lost)


def test_a_complete_channel_has_every_variable_and_stores_its_one_grid_once(tmp_path):
    damaged, complete = (
        made_up(**about)[0].save(tmp_path / name) for name, about in [("a", {}), ("b", {"gap": slice(0)})]
    )
    with xr.open_dataset(damaged) as one, xr.open_dataset(complete) as other:
        assert set(one.variables) == set(other.variables) and other.epsd_high.dims == ("epsd_frequency", "epsd_time")
        np.testing.assert_array_equal(other.epsd_high, other.epsd)
    with h5py.File(complete) as file:
        assert file["epsd_low"] == file["epsd"]


def test_a_huge_ensemble_is_stored_as_its_fills_from_which_xarray_gives_a_draw(tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "MAX_WHOLE_VALUES", 1000)
    result, _ = made_up()
    with xr.open_dataset(result.save(tmp_path)) as dataset:
        draw = dataset.recorded.values.copy()
        draw[dataset.filled.values] = dataset.fills[7]
        assert "ensemble" not in dataset
    np.testing.assert_array_equal(draw, result.ensemble[7])
    np.testing.assert_array_equal(load(tmp_path).ensemble, result.ensemble)


def test_newer_foreign_cut_and_absent_files_are_refused(tmp_path):
    path = made_up()[0].save(tmp_path / "newer.nc")
    (tmp_path / "cut.nc").write_bytes(path.read_bytes()[:9000])
    xr.Dataset({"x": ("t", [1.0])}).to_netcdf(tmp_path / "foreign.nc", engine="h5netcdf")
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 4
    causes = {"newer": "upgrade", "cut": "damaged", "foreign": "not a result", "absent": "no result"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load(tmp_path / f"{name}.nc")


def test_saving_never_replaces_a_file_of_another_kind(tmp_path):
    (tmp_path / "record.csv").write_text("1,2")
    with pytest.raises(InputError, match="NetCDF"):
        made_up()[0].save(tmp_path / "record.csv")
    assert (tmp_path / "record.csv").read_text() == "1,2"


def test_a_records_folder_is_answered_with_the_path_of_a_channel(tmp_path):
    (tmp_path / "HNE").mkdir()
    (tmp_path / "HNE/result.nc").touch()
    with pytest.raises(InputError, match=r"such as .*HNE.result\.nc"):
        load(tmp_path)
