"""`gapspec fit --like` on one record with 30% lost at random, beside linear interpolation.

python benchmarks/like.py RECORDS RSN763_LOMAP_GIL067 --config dense --magnitude 6.93 --distance 29 --vs30 730

What follows the record's name goes to `gapspec fit`.
"""

import argparse
import io
import tempfile
import time
from contextlib import chdir, redirect_stdout
from pathlib import Path

import numpy as np

from harness.cases import cases
from harness.methods import completed
from harness.scores import scores
from lightning_app.glue.commands import main as gapspec

SCORES = ("samples_crps", "psd_crps", "samples_cover", "psd_cover")
DRAWS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("name")
    options, fit_flags = parser.parse_known_args()
    case = next(each for each in cases(options.records, "native", "random30") if each.name == options.name)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(io.StringIO()):
        np.save("damaged.npy", case.damaged[0])
        start = time.process_time()
        if gapspec(["fit", *fit_flags, "--like", "damaged.npy", "--dt", str(case.dt_s)]):
            raise SystemExit(1)
        seconds = time.process_time() - start
        (weights,) = Path("runs").glob("*/version_0/weights.pt")
        methods = {f"Fitted in {seconds:.0f} CPU-seconds": str(weights), "Linear interpolation": "linear_fill"}
        found = {label: scores(case, completed(case, method, DRAWS)) for label, method in methods.items()}
    print("| Method |", " | ".join(SCORES), "|\n" + "|---" * (1 + len(SCORES)) + "|")
    for label, row in found.items():
        print(f"| {label} |", *(f"{row[key]:.3f} |" for key in SCORES))


if __name__ == "__main__":
    main()
