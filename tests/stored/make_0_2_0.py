"""How tests/stored/0.2.0 was made. Run it in an empty folder, with gapspec 0.2.0 and the repository on the path.

What it left there is frozen: make it again only to add to it.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
from obspy import Stream

import lightning_app
from lightning_app.glue.commands import main
from tests import stations
from tests.stored.make_0_1_0 import SHORT

OPTIONS = "--draws 40 --periods 0.1,0.5,2 --no-figures"


def run(line):
    assert main(line.split()) == 0


def write_download(folder, station):
    """An accelerometer at 25 Hz with a gap, a clipped channel and a dead one, with its StationXML and QuakeML."""
    folder.mkdir()
    east, north = (stations.counts(motion[::4]) for motion in (stations.X, stations.Y))
    pieces = [("HNE", 0, east[:400]), ("HNE", 420, east[420:]), ("HNN", 0, north.clip(-60_000, 60_000))]
    traces = []
    for code, first, values in [*pieces, ("HNZ", 0, np.full_like(east, 7))]:
        traces.append(stations.trace(values, code, station, stations.START + first * 0.04))
        traces[-1].stats.delta = 0.04
    Stream(traces).write(str(folder / f"{station}.mseed"), format="MSEED", reclen=512)
    response = stations.full_response(poles=[-300.0 + 0j])
    angles = {"HNE": (90, 0), "HNN": (0, 0), "HNZ": (0, -90)}
    entries = [stations.entry(code, response, azimuth=azimuth, dip=dip) for code, (azimuth, dip) in angles.items()]
    stations.inventory(*entries, station=station, path=folder / "station.xml")
    stations.catalog(stations.earthquake(), path=folder / "event.xml")


def make_portable(out):
    """Cut the plotting library out of the pages, and put HOME where this folder's path stood."""
    stub = b"<!doctype html><title>Cut down</title>\n"
    (out / "ABC/report.html").write_bytes(stub)
    manifest = json.loads((out / "ABC/.gapspec.json").read_text())
    manifest["files"]["report.html"] = [len(stub), hashlib.sha256(stub).hexdigest()]
    (out / "ABC/.gapspec.json").write_text(json.dumps(manifest))
    (out / "index.html").write_bytes((out / "index.html").read_bytes()[:200])
    for path in (*out.rglob(".gapspec.json"), out / "summary.csv"):
        path.write_bytes(path.read_bytes().replace(bytes(Path.cwd()), b"HOME"))
    (out / ".gapspec.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    assert lightning_app.__version__ == "0.2.0"
    write_download(Path("download"), "ABC")
    write_download(Path("other"), "DEF")
    run(f"reconstruct download --out out {OPTIONS}")
    run(f"reconstruct other --out out {OPTIONS} --flatfile-only")
    make_portable(Path("out"))

    run(f"fit --config lstm {SHORT} --model.hidden 4 --data.count 3")
    tiny = "--model.channels 4 --model.hidden 4 --model.passes 2 --data.batch_size 1 --data.held_out_count 1"
    run(f"fit --config default {SHORT} {tiny}")
    east = lightning_app.read("download")[0].values
    for folder in Path("runs").glob("*/version_0"):
        result = lightning_app.reconstruct(east, dt_s=0.02, draws=3, method=folder / "weights.pt")
        np.save(folder / "fills.npy", result.ensemble[:, np.isnan(east)])
    shutil.rmtree("data")
