"""Campbell's TOA5, NDBC's buoys and MATLAB's variables, on small files written here."""

import io
from datetime import UTC, datetime

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from lightning_app import InputError, read

START = datetime(1998, 1, 31, 21, tzinfo=UTC)
DATES = pd.date_range(START, periods=120, freq="10min")
WIND, WAVE = np.random.default_rng(0).uniform(1, 9, (2, 120)).round(2)
WAVE[7] = np.nan


def toa5():
    header = (
        '"TOA5","mast","CR3000","1","OS","CPU:a.CR3","2","table"\n"TIMESTAMP","RECORD","U(1)","T","note"\n'
        '"TS","RN","m/s","m",""\n"","","Smp","Avg","Smp"\n'
    )
    stamps = [f"{date:%Y-%m-%d %H:%M:%S}".replace("02-01 00:00:00", "01-31 24:00:00") for date in DATES]
    rows = (f'"{stamps[at]}",{at},{WIND[at]:.2f},{WAVE[at]:.2f},"ok"\n' for at in range(120))
    return (header + "".join(rows).replace("nan", '"NAN"')).encode()


def ndbc(header="#YY  MM DD hh mm WSPD GST WVHT\n#yr  mo dy hr mn m/s m/s m\n", year="%Y", lost="MM", order=-1):
    rows = [f"{date:{year} %m %d %H %M} {WIND[at]:.2f} nan {WAVE[at]:5.2f}\n" for at, date in enumerate(DATES)]
    return (header + "".join(rows[::order]).replace("nan", lost)).encode()


def matlab(variables, compressed=True):
    file = io.BytesIO()
    savemat(file, variables, do_compression=compressed)
    return file.getvalue()


def matlab_hdf5():
    file = io.BytesIO()
    with h5py.File(file, "w", userblock_size=512) as variables:
        variables.update({"run/u": WIND[None], "run/v": WAVE[None], "dt": [[600.0]]})
        variables["units"] = np.array([[ord("m")]], "u2")
        variables["units"].attrs["MATLAB_class"] = np.bytes_("char")
    return b"MATLAB 7.3 MAT-file".ljust(512) + file.getvalue()[512:]


def npz():
    file = io.BytesIO()
    np.savez(file, u=WIND, v=WAVE, dt=600)
    return file.getvalue()


UNKNOWN = ["unknown"] * 2
# name: (content, components, units, start time)
FILES = {
    "toa5": (toa5(), ["U(1)", "T"], ["m/s", "m"], START),
    "toa5 from a spreadsheet": (
        toa5().translate(bytes.maketrans(b",.", b";,"), b'"').replace(b"\n", b";;;\r\n"),
        ["U(1)", "T"],
        ["m/s", "m"],
        START,
    ),
    "ndbc now": (ndbc(), ["WSPD", "WVHT"], ["m/s", "m"], START),
    "ndbc archive": (ndbc(lost="99.00", order=1), ["WSPD", "WVHT"], ["m/s", "m"], START),
    "ndbc of old": (ndbc("YY MM DD hh mm WSPD GST WVHT\n", "%y", "99.00", 1), ["WSPD", "WVHT"], ["m/s", "m"], START),
    "vectors": (matlab({"u": WIND, "v": WAVE[:, None], "dt": 600, "site": [1, 2]}), ["u", "v"], UNKNOWN, None),
    "struct": (matlab({"run": {"u": WIND, "v": WAVE, "Fs": 1 / 600, "units": "m"}}), ["u", "v"], ["m", "m"], None),
    "time vector": (matlab({"x": np.c_[WIND, WAVE], "t": np.arange(120) * 600}), ["x 1", "x 2"], UNKNOWN, None),
    "matrix": (matlab({"a": [np.arange(120) * 600 + 0.5, WIND, WAVE]}, False), ["column 1", "column 2"], UNKNOWN, None),
    "version 7.3": (matlab_hdf5(), ["u", "v"], ["m", "m"], None),
    "npz": (npz(), ["u", "v"], UNKNOWN, None),
}


@pytest.fixture
def read_bytes(tmp_path):
    def read_bytes(content, name=""):
        path = tmp_path / ("logged.npz" if name == "npz" else "logged.dat")
        path.write_bytes(content)
        return read(path)

    return read_bytes


@pytest.mark.parametrize("name", FILES)
def test_names_units_times_and_lost_samples(read_bytes, name):
    content, components, units, start = FILES[name]
    records = read_bytes(content, name)
    assert [(record.component, record.units) for record in records] == list(zip(components, units, strict=True))
    assert {(record.dt_s, record.start_time) for record in records} == {(600, start)}
    np.testing.assert_array_equal([record.values for record in records], [WIND, WAVE])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["toa5", "ndbc now", "ndbc of old", "struct", "version 7.3", "npz"])
@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_cut_or_corrupted_file_gives_true_samples_or_is_refused(read_bytes, name, data):
    content = FILES[name][0]
    at = data.draw(st.integers(1, 30) | st.integers(1, len(content)))
    garbled = [content[:-at] + b"*" + content[len(content) - at + 1 :]] if name != "version 7.3" else []  # no checksum
    try:
        records = read_bytes(data.draw(st.sampled_from([content[:-at], *garbled])), name)
    except InputError as error:
        assert "logged." in str(error) and "\n" not in str(error)
    else:
        named = [record for record in records if record.component in FILES[name][1]]
        assert all(np.isin(record.values[~record.missing], [WIND, WAVE]).all() for record in named)


def test_a_buoys_nines_depend_on_the_column(read_bytes):
    degrees, hectopascals = [97, 99, 999, 98], [998, 999, 1000, 9999]
    rows = (f"2001 01 01 0{hour} {degrees[hour]} {hectopascals[hour]}.0\n" for hour in range(4))
    direction, pressure = read_bytes(("YYYY MM DD hh WD BAR\n" + "".join(rows)).encode())
    assert (direction.missing.sum(), pressure.missing.sum(), pressure.units) == (1, 1, "hPa")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"#YY  MM DD hh mm .0200 .0325\n2019 01 01 00 40 0.00 0.12\n", "wave spectra"),
        (matlab({"x": WIND}), "dt_s="),
        (matlab({"x": WIND, "dt": 1, "fs": 50}), "dt_s="),
        (matlab({"name": "a test", "z": WIND * 1j}), "no vector of real numbers"),
        (matlab({"x": WIND})[:-9], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(read_bytes, content, cause):
    with pytest.raises(InputError, match=cause):
        read_bytes(content)


@pytest.mark.parametrize("content", [toa5(), ndbc()], ids=["TOA5", "NDBC"])
def test_lines_above_a_loggers_header_change_nothing(tmp_path, content):
    (tmp_path / "plain").write_bytes(content)
    (tmp_path / "titled").write_bytes(b"sep=,\nMast 3, as downloaded\n" + content)
    for plain, titled in zip(read(tmp_path / "plain"), read(tmp_path / "titled"), strict=True):
        assert (titled.component, titled.units, titled.start_time) == (plain.component, plain.units, START)
        np.testing.assert_array_equal(titled.values, plain.values)
