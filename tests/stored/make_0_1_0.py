"""How tests/stored/0.1.0 was made. Run it in an empty folder, with gapspec 0.1.0 installed.

What it left there is frozen: make it again only to add to it.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import yaml
from obspy import Stream, Trace, UTCDateTime

import lightning_app
from lightning_app.glue.commands import main
from lightning_app.numerics.simulators import Sabetta2021

SHORT = (
    "--trainer.max_epochs 1 --trainer.limit_train_batches 3 --trainer.limit_val_batches 1 --scoring.records 0 "
    "--trainer.accelerator cpu --data.simulator Kaimal --data.simulator.dt_s 0.02 --data.simulator.duration_s 8"
)
STUDY = {
    "records": ["whole.txt"],
    "out": "study",
    "missing": [0.3],
    "draws": 6,
    "networks": [{"architecture": "dense", "window": 4, "hidden": 4, "layers": 2, "dropout": 0.2}],
    "methods": ["zero_fill"],
    "simulator": {"class_path": "lightning_app.numerics.simulators.Sabetta2021", "init_args": {"magnitude": 4.5}},
    "data": {"count": 3, "batch_size": 16},
    "trainer": {"max_steps": 3, "accelerator": "cpu"},
}


def run(line):
    assert main(line.split()) == 0


def write_inputs():
    """Three channels in m/s2: one with a gap, one clipped and one whole."""
    simulator = Sabetta2021(dt_s=0.02, magnitude=5.0, scatter=False)
    east, north, up = (simulator.simulate(np.random.default_rng(seed)).values[:400] for seed in range(3))
    np.savetxt("whole.txt", np.column_stack([np.arange(up.size) * 0.02, up]), "%.6g")
    rail = 0.6 * np.abs(north).max()
    pieces = [("HNE", 0, east[:150]), ("HNE", 175, east[175:]), ("HNN", 0, north.clip(-rail, rail)), ("HNZ", 0, up)]
    station = {"network": "XX", "station": "SYN", "delta": 0.02}
    traces = [
        Trace(values.astype("f4"), station | {"channel": code, "starttime": UTCDateTime(2020, 1, 1) + first * 0.02})
        for code, first, values in pieces
    ]
    Stream(traces).write("quake.mseed", format="MSEED", reclen=512)


def make_portable(out):
    """Cut the plotting library out of the report, and put HOME where this folder's path stood."""
    (folder,) = (path.parent for path in out.glob("*/report.html"))
    stub = b"<!doctype html><title>Cut down</title>\n"
    (folder / "report.html").write_bytes(stub)
    manifest = json.loads((folder / ".gapspec.json").read_text())
    manifest["files"]["report.html"] = [len(stub), hashlib.sha256(stub).hexdigest()]
    (folder / ".gapspec.json").write_text(json.dumps(manifest))
    for path in (folder / ".gapspec.json", out / "summary.csv"):
        path.write_bytes(path.read_bytes().replace(bytes(Path.cwd()), b"HOME"))


if __name__ == "__main__":
    assert lightning_app.__version__ == "0.1.0"
    write_inputs()
    run("reconstruct quake.mseed --units m/s2 --out out --draws 8 --periods 0.1,0.5,2 --no-figures")
    make_portable(Path("out"))

    run(f"fit --config dense {SHORT} --model.hidden 4 --model.dropout 0.2 --data.count 3")
    run(f"fit --config tf_autoencoder {SHORT} --model.hidden 4 --model.dropout 0.2 --data.count 3")
    tiny = "--model.channels 4 --model.hidden 4 --model.passes 2 --data.batch_size 1 --data.held_out_count 1"
    run(f"fit --config default {SHORT} {tiny}")
    east = lightning_app.read("quake.mseed", units="m/s2")[0]
    for folder in Path("runs").glob("*/version_0"):
        result = lightning_app.reconstruct(east, draws=3, method=folder / "weights.pt")
        np.save(folder / "fills.npy", result.ensemble[:, east.lost])

    run("simulate --count 3 --simulator.magnitude 4.5 --out set")
    Path("study.yaml").write_text(yaml.safe_dump(STUDY, sort_keys=False))
    run("study --config study.yaml")

    for cache in ("data", "study/simulations", "study/figures"):
        shutil.rmtree(cache)
    Path("out/.gapspec.lock").unlink(missing_ok=True)
