from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import obspy
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_app import InputError, Record, read
from lightning_app.reading import as_records
from lightning_app.records import Sensor, Source
from lightning_app.records.grouping import recordings, stations
from lightning_app.records.orientation import horizontals, vertical, why_no_horizontals

NOISE = np.random.default_rng(0).integers(-1000, 1000, 200, dtype=np.int32)


def stream(*ids):
    keys = ("network", "station", "location", "channel")
    return obspy.Stream([obspy.Trace(NOISE, dict(zip(keys, seed_id.split("."), strict=True))) for seed_id in ids])


def channel(component, name="record", dip_deg=None, azimuth_deg=None, **metadata):
    start = datetime(2020, 1, 1, tzinfo=UTC)
    about = {"start_time": start, "sensor": Sensor(azimuth_deg, dip_deg), "metadata": metadata}
    return Record(np.zeros(100), 0.01, name=name, component=component, **about)


def outline(records):
    return [(found.name, found.instrument, len(found)) for found in recordings(records)]


STATIONS = stream("BK.A.01.HNE", "BK.A.01.HNN", "BK.A.01.HHE", "BK.A.02.HNE", "CE.B..HN1", "CE.B..HN2")


@given(st.permutations(read(STATIONS)))
def test_each_instrument_is_a_recording_that_groups_into_itself(records):
    found = recordings(records)
    assert sorted(outline(records)) == [
        ("record.A.01.HH", "BK.A.01.HH", 1),
        ("record.A.01.HN", "BK.A.01.HN", 2),
        ("record.A.02.HN", "BK.A.02.HN", 1),
        ("record.B", "CE.B..HN", 2),
    ]
    assert {id(record) for recording in found for record in recording} == set(map(id, records))
    for recording in found:
        (again,) = recordings(as_records(recording))
        assert (again.channels, again.instrument) == (recording.channels, recording.instrument)


def test_a_folder_its_files_and_a_stream_are_read_alike(tmp_path):
    for trace in STATIONS:
        trace.write(tmp_path / f"{trace.id}__2020.mseed", "MSEED")
    names = ["BK.A.01.HH__2020", "BK.A.01.HN__2020", "BK.A.02.HN__2020", "CE.B..2020"]
    assert [found.name for found in recordings(read(tmp_path))] == names
    assert outline(as_records(sorted(tmp_path.iterdir()))) == outline(read(tmp_path))
    assert outline(as_records([STATIONS[0], STATIONS[1:]])) == outline(read(STATIONS))
    (tmp_path / "notes.txt").write_text("Downloaded on Monday.")
    with pytest.warns(UserWarning, match="notes.txt"):
        assert len(read(tmp_path)) == len(read(STATIONS))
    with pytest.raises(InputError, match=r"notes\.txt"):
        read(list(tmp_path.iterdir()))


def test_tables_of_one_name_stay_apart_and_columns_stay_together(tmp_path):
    table = pd.DataFrame({"HNE": NOISE, "BHE": NOISE})
    assert outline(as_records(table, dt_s=0.01)) == [("record", "", 2)]
    for name in table:
        (tmp_path / name).mkdir()
        table[[name]].to_csv(tmp_path / name / "foo.csv", index=False)
    assert outline(read(tmp_path, dt_s=0.01)) == [("foo", "", 1)] * 2


def test_a_borehole_a_structure_and_a_corrected_copy():
    kiknet = [channel(name, "K", station="K") for name in ("E-W1", "E-W2", "N-S1", "N-S2")]
    assert outline(kiknet) == [("K.borehole", "K.borehole", 2), ("K.surface", "K.surface", 2)]
    building = [channel(f"90 Deg #{floor}", network="CE", station="1", location=str(floor)) for floor in range(5)]
    assert outline(building) == [("record", "CE.1", 5)]
    raw = [channel(name, f"S.{name}", station="S") for name in ("HNE", "HNN")]
    assert (
        outline([*raw, *(replace(record, source=Source(corrected=True)) for record in raw)]) == [("S", ".S..HN", 2)] * 2
    )


@pytest.mark.parametrize("names", ["000 090 DWN", "LON TRA VER", "ENE NNW UP", "HNX HNY HNZ"])
def test_a_direction_is_not_taken_for_an_instrument(names):
    angles = [(0, 67), (0, 157), (-90, None)]
    records = [channel(name, name, *angle, station="S") for name, angle in zip(names.split(), angles, strict=True)]
    assert (len(recordings(records)), horizontals(records), vertical(records)) == (1, (0, 1), 2)


@pytest.mark.parametrize(
    ("names", "pair", "upright"),
    [
        ("HNZ HNE HNN", (1, 2), 0),
        ("XX.A..HN1 XX.B..HN2 XX.A..HN2 XX.B..HNZ", (0, 2), None),
        ("E-W U-D N-S", (0, 2), 1),
        ("UD2 NS1 EW2 EW1 UD1", (1, 3), 4),
        ("360Deg Up 90Deg", (0, 2), 1),
        ("S16W Up S74E", (0, 2), 1),
        ("acc_z acc_x acc_y", (1, 2), 0),
        ("H1 H2 V", (0, 1), 2),
        ("HN2 HN3 HNZ", (0, 1), 2),
        ("ax ay az", (0, 1), 2),
        ("AccZ AccX AccY", (1, 2), 0),
        ("N_acc E_acc Z_acc", (0, 1), 2),
        ("Long Vert Tran", (0, 2), 1),
        ("FN FP UP", (0, 1), 2),
        ("9 99 UP", (0, 1), 2),
        ("HN2 HN3", None, None),
        ("HNE BHN HNZ", None, 2),
        ("000 045", None, None),
        ("1 2 3", None, None),
        ("HN1 HN2 HN3", None, None),
        ("000 090 180 270", None, None),
        ("column1 column2", None, None),
    ],
)
def test_directions_are_found_by_name_and_never_guessed(names, pair, upright):
    records = [channel(name) for name in names.split()]
    assert (horizontals(records), vertical(records)) == (pair, upright)
    assert bool(why_no_horizontals(records)) == (pair is None)


@pytest.mark.parametrize(
    ("codes", "dips_deg", "azimuths_deg", "pair", "upright"),
    [
        ("123", (-90, 0, 0), (0, 336, 246), (1, 2), 0),
        ("123", (-90, 0, 0), (None, None, None), (1, 2), 0),
        ("ZNE", (0, 90, 0), (15, 0, 105), (0, 2), 1),
        ("ZNE", (0, 0, 0), (0, 0, 0), (1, 2), 0),  # placeholders
        ("ZNE", (-90, 0, 0), (0, 0, 45), None, 0),
        ("UVW", (-35, -35, -35), (0, 120, 240), None, None),
    ],
)
def test_stated_angles_overrule_names(codes, dips_deg, azimuths_deg, pair, upright):
    records = [channel(f"HN{code}", "r", *angles) for code, *angles in zip(codes, dips_deg, azimuths_deg, strict=True)]
    assert (horizontals(records), vertical(records)) == (pair, upright)


def test_a_station_holds_the_instruments_of_one_site_at_one_time_and_copies_stay_apart():
    def at(code, station="S", file="a/x", hour=0):
        record = channel(f"XX.{station}..{code}", network="XX", station=station, file=file)
        return replace(record, start_time=record.start_time.replace(hour=hour), dt_s=0.025 if code < "H" else 0.01)

    def outlined(*records):
        return [[recording.instrument[3:] for recording in station] for station in stations(recordings(records))]

    assert outlined(at("HNE"), at("BHE", file="b/x"), at("HNE", "T"), at("HHE", hour=1)) == [
        ["S..HN", "S..BH"],
        ["T..HN"],
        ["S..HH"],
    ]
    assert outlined(at("HNE"), at("BHE"), at("HNE", file="b/x")) == [["S..HN", "S..BH"], ["S..HN"]]
