from dataclasses import asdict, replace
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
import xarray as xr

from lightning_app import InputError, load
from tests.glue.results.made_up import made_up

ABOUT = {
    "clip": (-np.inf, 5.0),
    "name": "<script>Çay",
    "start_time": datetime(2009, 4, 6, 1, 32, 39, 5000, tzinfo=UTC),
    "metadata": {"station": "GSA", "magnitude": 6.3},
    "findings": ("One gap.",),
}


@pytest.mark.parametrize("about", [ABOUT, {"units": "counts", "draws": 1, "gap": slice(9, 400)}])
def test_a_result_comes_back_whole(tmp_path, about):
    result = replace(
        made_up(**about)[0], seed=2**62, model="m@1", periods_s=(1.0, 0.2), dampings=(0.02, 0.05), highpass_hz=0.3
    )
    loaded = load(result.save(tmp_path).parent)
    np.testing.assert_equal(asdict(loaded), asdict(result))
    for name in ("psd", "epsd", "fourier", "response"):
        ours, theirs = vars(loaded)[name], getattr(result, name)
        np.testing.assert_equal(ours and asdict(ours), theirs and asdict(theirs))
    np.testing.assert_equal(*({name: asdict(m) for name, m in each.measures.items()} for each in (loaded, result)))


def test_xarray_alone_reads_the_documented_layout(tmp_path):
    result, _ = made_up()
    with xr.open_dataset(result.save(tmp_path / "a.nc")) as dataset:
        assert dataset.ensemble.dims == ("draw", "time")
        assert dataset.psa.dims == ("draw", "damping", "period")
        assert (dataset.ensemble.units, dataset.pgv.units, dataset.format_version) == ("m/s2", "m/s", 1)
        assert dataset.time[1] == 0.02
        assert dataset.d5_95.dtype == float
        np.testing.assert_array_equal(dataset.filled, result.record.lost)


def test_newer_foreign_cut_and_absent_files_are_refused(tmp_path):
    path = made_up()[0].save(tmp_path / "newer.nc")
    (tmp_path / "cut.nc").write_bytes(path.read_bytes()[:9000])
    xr.Dataset({"x": ("t", [1.0])}).to_netcdf(tmp_path / "foreign.nc", engine="h5netcdf")
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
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
