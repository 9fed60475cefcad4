"""Archives of hours or days: which files are one record, and which earthquake a record is of."""

import json
import shutil
from itertools import pairwise
from pathlib import Path, PurePath

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lightning_app import read
from lightning_app.reading.consecutive import Extent, consecutive
from lightning_app.records import Loss, recordings
from lightning_app.records.orientation import horizontals
from tests.stations import DT_S, GAIN, START, X, Y, Z, catalog, counts, earthquake, entry, inventory, sensitivity, trace

DAY_S = 86_400
CODES = ("HNE", "HNN", "HNZ")


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inventory(*map(entry, CODES), path=Path("station.xml"))


def store(path, motion, after_s=0.0, code="HNE", format="MSEED"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    trace(counts(motion) + 5000, code, start=START + after_s).write(path, format)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.integers(1, 29), min_size=1, max_size=4), st.sampled_from([{}, {"start": 11.5, "end": 20}]))
def test_a_file_cut_into_several_is_read_as_the_whole_was(cuts_s, options):
    clipped = X.clip(-0.6, 0.6)
    shutil.rmtree("cut", ignore_errors=True)
    store("whole.mseed", clipped)
    for from_s, to_s in pairwise([0, *sorted(cuts_s), 30]):
        store(f"cut/{from_s}/part.mseed", clipped[100 * from_s : 100 * to_s], from_s)
    (whole,), (joined,) = read("whole.mseed", **options), read(["cut", "station.xml"], **options)
    np.testing.assert_array_equal(joined.values, whole.values)
    assert (joined.clip, joined.start_time, joined.flags) == (whole.clip, whole.start_time, whole.flags)
    assert whole.clip and len(joined.source.inputs) == len(cuts_s) + 1


@pytest.mark.parametrize("format", ["MSEED", "SAC"])
@pytest.mark.parametrize(("resumes", "lost"), [(800, 0), (1000, 200), (700, 0)])
def test_a_short_loss_at_the_cut_is_a_gap_and_a_repeat_is_merged(format, resumes, lost):
    store("in/a", X[:800], format=format)
    store("in/b", X[resumes:], resumes * DT_S, format=format)
    for source in ("in", shutil.make_archive("packed", "zip", "in")):
        (record,) = read(source, inventory="station.xml")
        assert record.missing.sum() == lost and (Loss.GAP in [flag.code for flag in record.flags]) == bool(lost)
        np.testing.assert_allclose(record.values[~record.missing], X[~record.missing], atol=3e-3)


def test_a_gain_may_change_at_the_cut_and_another_sensor_begins_another_record():
    store("a.mseed", X[:800])
    store("b.mseed", 2 * X[800:], 8)
    first, doubled = entry(end_date=START + 8, azimuth=90), {"response": sensitivity(2 * GAIN), "start_date": START + 8}
    inventory(first, entry(**doubled, azimuth=90), path=Path("station.xml"))
    np.testing.assert_allclose(read(".")[0].values, X, atol=2e-3)
    inventory(first, entry(**doubled, azimuth=45), path=Path("station.xml"))
    assert [record.sensor.azimuth_deg for record in read(".")] == [90, 45]


@pytest.mark.parametrize("after_s", [0, 10, 50, 3600])
def test_copies_and_separate_triggers_stay_separate(after_s):
    store("a.mseed", X)
    store("b.mseed", Y, after_s)
    assert [record.values.size for record in read(".")] == [3000, 3000]


def test_files_that_each_hold_an_earthquake_stay_separate():
    store("a.mseed", X)
    store("b.mseed", Y, 30)
    assert len(read(".")) == 1
    catalog(earthquake("first", 5, 4), earthquake("second", 35, 5), path=Path("events.xml"))
    assert [record.event.name for record in read(".")] == ["first", "second"]


def test_dates_choose_from_an_archive_across_its_cuts():
    for number in range(4):
        store(f"{number}.mseed", X, 30 * number)
    (record,) = read(".", start=START + 50, end=START + 70)
    assert (record.values.size, [file.file for file in record.source.inputs]) == (2000, ["1.mseed", "2.mseed"])


def test_a_month_of_days_is_joined_only_where_an_earthquake_spans_midnight():
    def days(count, events=()):
        spans = ((day, day * DAY_S, (day + 1) * DAY_S) for day in range(count))
        return [Extent(PurePath(f"{day}"), "HNE", *span, 0.01, "a" * (day in events)) for day, *span in spans]

    assert consecutive(days(2)) == [(PurePath("0"), PurePath("1"))]
    assert consecutive(days(30)) == []
    assert consecutive(days(30, events=(9, 10))) == [(PurePath("9"), PurePath("10"))]


def test_an_archive_with_a_folder_for_each_channel_gives_one_recording_for_each_copy():
    for copy in ("archive", "backup"):
        for code, motion in zip(CODES, (X, Y, Z), strict=True):
            for day, samples in enumerate((slice(800), slice(800, None))):
                store(f"{copy}/ABC/{code}.D/XX.ABC..{code}.D.{day}", motion[samples], 8 * day, code)
    found = recordings(read("."))
    assert [(len(each), each.samples, horizontals(each.channels)) for each in found] == [(3, 3000, (0, 1))] * 2


def test_a_folders_own_event_comes_before_a_larger_one_elsewhere():
    for name, magnitude in (("small", 3), ("large", 6)):
        store(f"{name}/waveforms/a.mseed", X)
        Path(name, "about").mkdir()
        catalog(earthquake(name, magnitude=magnitude), path=Path(name, "about/event.xml"))
    assert [record.event.name for record in read(".")] == ["large", "small"]


@pytest.mark.parametrize(("quiet_s", "event"), [(0, "xx1"), (120, "")])
def test_another_folders_event_is_borrowed_only_if_the_record_peaks_with_its_waves(quiet_s, event):
    noise = 0.003 * np.random.default_rng(0).standard_normal(3000 + 100 * quiet_s)
    store("with/a.mseed", X)
    catalog(earthquake(), path=Path("with/event.xml"))
    store("without/a.mseed", noise + np.r_[np.zeros(100 * quiet_s), Y])
    store("without/dead.mseed", noise, code="HNZ")
    assert [record.event.name for record in read(".")] == ["xx1", event, event]


@pytest.mark.parametrize("after_s", [-50, 200])
def test_noise_or_coda_keeps_its_folders_event_and_another_earthquake_does_not(after_s):
    catalog(earthquake(), path=Path("event.xml"))
    coda = np.random.default_rng(0).standard_normal(3000) * np.linspace(0.01, 0.005, 3000)
    for motion, event in ((coda, "xx1"), (X, "")):
        store("a.mseed", motion, after_s)
        assert read("a.mseed")[0].event.name == event


def test_an_event_whose_type_is_not_in_the_standard_is_read():
    store("a.mseed", X)
    event = earthquake()
    event.event_type = "earthquake"
    path = catalog(event, path=Path("event.xml"))
    path.write_text(path.read_text().replace(">earthquake<", ">tremor of a sort<"))
    assert "tremor" in path.read_text() and read(".")[0].event.magnitude == 4.5


@pytest.mark.parametrize(
    "event",
    [
        {"time": str(START + 5), "latitude": 38.1, "longitude": -122, "depth_km": 9, "magnitude": 4.5},
        {
            "properties": {"mag": 4.5, "place": "far away" * 99, "time": 1000 * (START + 5).timestamp},
            "geometry": {"coordinates": [-122, 38.1, 9]},
        },
    ],
)
def test_a_gmprocess_project_is_read_as_it_is(event, recwarn):
    store("project/data/nc1/raw/a.mseed", X)
    Path("project/data/nc1/event.json").write_text(json.dumps({"id": "nc1", **event}))
    Path("project/conf").mkdir()
    products = ("nc1/workspace.h5", "nc1/raw/a.png", "nc1/rupture.json", "p_default_events.csv", "../conf/user.yml")
    for name in (*products, "nc1/raw/read_failures.csv"):
        Path("project/data", name).write_text("not a record")
    for source in ("project", "project/data/nc1/raw", "project/data/nc1/raw/a.mseed"):
        (record,) = read(source)
        assert (record.event.name, record.event.magnitude, record.event.depth_km) == ("nc1", 4.5, 9)
        assert record.event.origin_time.timestamp() == (START + 5).timestamp
    assert not [warning for warning in recwarn if "left out" in str(warning.message)]


def test_each_download_is_calibrated_by_its_own_copy_of_a_station():
    for name, gain in (("a", GAIN), ("b", 2 * GAIN)):
        store(f"{name}/a.mseed", X)
        inventory(entry(response=sensitivity(gain)), path=Path(name, "station.xml"))
    assert [np.abs(record.values).max() for record in read(".")] == pytest.approx([1, 0.5], rel=0.01)
