import json
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from lightning_app.records import Caution, Event, Flag, Loss, Record, Sensor, Site, sentence
from lightning_app.records.codes import CODES, Code
from lightning_app.records.errors import spelled
from lightning_app.records.facts import epicentral_distance_km

ORIGIN = datetime(2020, 1, 1, tzinfo=UTC)
RECORD = Record(np.zeros(9), 1.0, event=Event("e", ORIGIN, 5.0), site=Site(station="S"), sensor=Sensor(location="00"))


def test_metadata_shows_the_facts():
    expected = {"event": "e", "origin_time": ORIGIN.isoformat(), "magnitude": 5.0, "station": "S", "location": "00"}
    assert RECORD.metadata == expected


def test_metadata_that_is_given_sets_the_facts_and_keeps_the_users_own_entries():
    assert Record(np.zeros(9), 1.0, metadata=RECORD.metadata).event == RECORD.event
    changed = replace(RECORD, metadata={**RECORD.metadata, "magnitude": 6.0, "run": 3})
    assert (changed.event.magnitude, changed.event.origin_time, changed.metadata["run"]) == (6.0, ORIGIN, 3)
    assert replace(changed, event=Event()).metadata == {"run": 3, "station": "S", "location": "00"}


def test_what_is_not_a_number_is_unknown():
    assert Event(magnitude=np.nan, depth_km=np.inf) == Event()


def test_a_degree_of_latitude_is_111_km_unless_a_distance_is_stated():
    event, site = Event(latitude_deg=0, longitude_deg=0), Site(latitude_deg=1, longitude_deg=0)
    assert epicentral_distance_km(event, site) == pytest.approx(111.195, abs=0.001)
    assert epicentral_distance_km(event, replace(site, stated_distance_km=0)) == 0


def test_no_two_kinds_of_flag_share_a_code():
    assert len(CODES) == sum(map(len, Code.__subclasses__())) and CODES["gap"] is Loss.GAP == "gap"


def test_a_flag_comes_back_from_json_whole():
    flag = replace(Flag.of_samples(Loss.GAP, np.arange(9) % 4 == 1, 0.5, 2), spoils=("pgd",), longest_s=2.0)
    assert sentence(flag) == "2 samples in gaps that nothing covers (1.5:2, 3.5:4 s)."
    assert Flag.of_plain(json.loads(json.dumps(flag.plain(), allow_nan=False))) == flag


def test_a_flag_names_options_as_its_reader_types_them():
    flag = Flag(Caution.NO_UNITS, {"units": "counts", "remedy": "inventory"})
    with spelled(lambda name, value: f"--{name}"):
        assert "--inventory " in sentence(flag)
    assert "inventory= " in sentence(flag)
