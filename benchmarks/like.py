"""`gapspec fit --like` on 200 Hz records of a yardstick with 30% lost at random, beside linear interpolation.

python benchmarks/like.py YARDSTICK RSN763_LOMAP_GIL067:dense LAQUILA2009_GSA_H1:tf_autoencoder
"""

import argparse
import csv
import io
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path

import numpy as np

from lightning_app.glue.commands import main as gapspec

SCORES = ("crps", "psd_crps", "cover", "psd_cover")
FLAGS = {"mw": "--magnitude", "distance_km": "--distance", "vs30": "--vs30"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("runs", nargs="+", metavar="RECORD:CONFIG")
    options = parser.parse_args()
    sys.path.insert(0, str(options.yardstick.resolve()))
    yardstick, records = import_module("score"), options.yardstick / "records"
    cases = {case.record: case for case in yardstick.cases(records / "quake", "native", "random30")}
    facts = {row["record"]: row for row in csv.DictReader((records / "records.csv").read_text().splitlines())}
    print("| Record | Config | CPU seconds |", " | ".join(SCORES), "| Linear's crps, psd_crps |")
    for name, config in (run.split(":") for run in options.runs):
        case, known = cases[name], [f"{flag}={facts[name][key]}" for key, flag in FLAGS.items() if facts[name][key]]
        with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
            np.save("damaged.npy", case.damaged)
            start = time.process_time()
            if gapspec(["fit", "--config", config, "--like", "damaged.npy", "--dt", str(case.dt_s), *known]):
                raise SystemExit(1)
            seconds = time.process_time() - start
            methods = yardstick.product(f"runs/{config}/version_0/weights.pt"), yardstick.rival("linear")
            ours, linear = (yardstick.score(case, method(case, 100), quake=True) for method in methods)
        cells = [f"{ours[key]:.3f}" for key in SCORES] + [f"{linear['crps']:.3f}, {linear['psd_crps']:.3f}"]
        print(f"| {name} | `{config}` | {seconds:.0f} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
