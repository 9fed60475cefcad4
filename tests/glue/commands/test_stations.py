"""Raw station data, through the commands."""

import csv
import json

import pytest

from lightning_app.glue.commands import main
from tests.stations import GAIN, X, Y, catalog, counts, earthquake, entry, full_response, inventory, saved, sensitivity


@pytest.fixture
def download(tmp_path):
    """Waveforms and metadata in folders of their own, as ObsPy's downloader leaves them."""
    top = tmp_path / "download"
    for folder in ("waveforms", "stations"):
        (top / folder).mkdir(parents=True)
    for station, motion in (("ABC", X), ("DEF", Y)):
        saved(top / "waveforms", counts(motion), station=station)
        stations = entry(response=full_response(), azimuth=80, dip=0)
        inventory(stations, station=station, path=top / "stations" / f"{station}.xml")
    catalog(earthquake(), path=top / "event.xml")
    return top


def test_inspect_shows_the_instrument_the_event_and_faults(download, capsys):
    inventory(entry(response=sensitivity(1.0)), station="DEF", path=download / "stations/DEF.xml")
    assert main(["inspect", str(download)]) == 0
    shown = capsys.readouterr().out
    for said in ("xx1, Mw 4.5, 11.1 km away; XX.ABC..HN", "azimuth 80°", "full response", "Unreliable: A peak of 10,"):
        assert said in shown


def test_each_inventory_option_counts(download, capsys):
    options = [f"--inventory={download}/stations/{name}.xml" for name in ("ABC", "DEF")]
    options += [f"--event={download}/event.xml", "--distance=30", "--vs30=400"]
    assert main(["inspect", str(download / "waveforms"), "--json", *options]) == 0
    found = [
        (channel["pga_m_s2"], channel["epicentral_distance_km"], channel["details"]["magnitude"])
        for channel in json.loads(capsys.readouterr().out)
    ]
    assert found == [(pytest.approx(1, abs=0.01), 30, 4.5)] * 2


def test_a_batch_uses_what_it_finds_and_notices_when_that_changes(download, tmp_path, capsys):
    def peaks():
        options = ["--out", str(tmp_path / "out"), "--draws=2", "--no-figures", "--periods=1", "--channel=HN?"]
        assert main(["reconstruct", str(download), *options]) == 0
        with (tmp_path / "out/summary.csv").open() as file:
            return [float(row["pga_m_s2_median"]) for row in csv.DictReader(file)]

    saved(download / "waveforms", counts(X), "BHZ")  # which is not chosen, and no failure either
    assert peaks() == pytest.approx([1, 1], rel=0.03)
    inventory(entry(response=sensitivity(2 * GAIN)), station="DEF", path=download / "stations/DEF.xml")
    assert peaks() == pytest.approx([1, 0.5], rel=0.03)
    assert capsys.readouterr().out.count("skipped") == 1


@pytest.mark.slow
def test_a_sensor_beside_it_fills_a_gap_unless_they_are_kept_apart(tmp_path):
    gapped = counts(X)
    gapped[1000:1400] = 0
    saved(tmp_path, gapped)
    saved(tmp_path, counts(X, 3 * GAIN), code="ENE")
    inventory(entry(), entry("ENE", sensitivity(3 * GAIN)), path=tmp_path / "ABC.xml")

    def row(out, *options):
        assert main(["reconstruct", str(tmp_path), "--out", str(out), "--draws", "40", *options]) == 0
        with (out / "summary.csv").open() as file:
            return next(row for row in csv.DictReader(file) if row["component"].endswith("HNE"))

    mended, apart = row(tmp_path / "mended"), row(tmp_path / "apart", "--apart")
    assert "filled_from_neighbour" in mended["flags"] and "filled_from_neighbour" not in apart["flags"]
    assert 0.95 < float(mended["pga_m_s2_low"]) <= 1 <= float(mended["pga_m_s2_high"]) < 1.05
    assert float(apart["pga_m_s2_high"]) - float(apart["pga_m_s2_low"]) > 0.2
