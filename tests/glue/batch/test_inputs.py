from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import obspy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_app import InputError, Record
from lightning_app.glue.batch import inputs
from lightning_app.glue.batch.inputs import Part, group, read_station, surveyed
from lightning_app.reading.companions.search import gather
from lightning_app.reading.folders import find_files
from lightning_app.records.grouping import Label
from tests.stations import X, counts, trace

START = datetime(2020, 1, 1, tzinfo=UTC)


def part(path, component, after_s=0.0, **metadata):
    start = None if after_s is None else START + timedelta(seconds=after_s)
    record = Record(np.zeros(6000), 0.01, name=Path(path).stem, component=component, start_time=start)
    return Part(((Path(path), ""),), record.name, (Label.of(replace(record, metadata=metadata), Path(path)),), (0,))


PARTS = [
    part("a/X.HNE.1.sac", "HNE", station="X"),
    part("a/X.HNN.1.sac", "HNN", 0.4, station="X"),
    part("a/X.HNE.2.sac", "HNE", 3600, station="X"),  # an aftershock
    part("a/X.HNN.2.sac", "HNN", 3600, station="X"),
    part("a/Y.HNZ.1.sac", "HNZ", station="Y"),
    part("b/X.HNZ.1.sac", "HNZ", station="X"),  # another folder, while the first has its own set
    part("a/0111a.smc", "360", None, station="S", event="Loma Prieta"),
    part("a/0111c.smc", "270", None, station="S", event="Loma Prieta"),
    part("a/0222b.smc", "up", None, station="S", event="Morgan Hill"),
    part("a/east.csv", "east"),  # tables don't say where they are from
    part("a/north.csv", "north"),
]


@given(st.permutations(PARTS))
def test_files_join_by_folder_station_event_and_time_in_any_order(parts):
    found = sorted((members[0].recording, len(members)) for station in group(parts) for members in station)
    alone = [(name, 1) for name in ("Y.HNZ.1", "east", "north", "X.HNZ.1")]
    assert found == sorted([("0111", 2), ("0222b", 1), ("X.1", 2), ("X.2", 2), *alone])


def test_two_copies_of_a_component_leave_every_file_on_its_own():
    parts = [*PARTS[:2], part("a/X.HNE.1.corrected.sac", "HNE", station="X")]
    assert [len(members) for station in group(parts) for members in station] == [1, 1, 1]


@pytest.mark.parametrize("order", [1, -1])
def test_each_file_is_found_once_and_hidden_ones_only_by_name(tmp_path, order):
    (tmp_path / "deep/b").mkdir(parents=True)
    for name in ("b", "deep/a", ".hidden", ".named", "deep/b/.gapspec.json", "deep/b/c"):
        (tmp_path / name).touch()
    (tmp_path / "deep/circle").symlink_to(tmp_path)
    paths = [tmp_path, tmp_path / "deep/../b", tmp_path / ".named"][::order]
    found = find_files(paths)
    assert found == [tmp_path / name for name in (".named", "b", "deep/a")]


@pytest.mark.parametrize(("samples_kept", "openings"), [(0, 2), (10**6, 1)])
def test_a_file_of_several_instruments_is_not_read_again_for_each(tmp_path, monkeypatch, samples_kept, openings):
    path, reads, opened = tmp_path / "all.mseed", [], inputs.opened
    obspy.Stream([trace(counts(X), code) for code in ("HHE", "HNE", "HHN", "HNN")]).write(path, "MSEED")
    monkeypatch.setattr(inputs, "SAMPLES_KEPT", samples_kept)
    monkeypatch.setattr(inputs, "opened", lambda *given: reads.append(given) or opened(*given))
    (files,) = group(surveyed(gather([path], {}), {})[0])
    found = read_station(files, {})
    assert [(each.name, len(each)) for each in found] == [("all.HH", 2), ("all.HN", 2)] and len(reads) == openings
    assert read_station(files, {"end": 10}).recordings[0].samples == 1000
    trace(counts(X)).write(path, "MSEED")
    with pytest.raises(InputError, match="changed while"):
        read_station(files, {"end": 5})
