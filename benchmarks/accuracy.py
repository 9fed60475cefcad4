"""Score methods on a yardstick: a folder with real records, their damage, the scores and the rivals.

python benchmarks/accuracy.py YARDSTICK                 the default, beside the rivals' stored scores
python benchmarks/accuracy.py YARDSTICK --every 6 --masks 1 --scenarios paper/random30 --methods zero gibbs_ar lstm
"""

import argparse
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

SCORES, COVERS = ("crps", "psd_crps", "psa_crps"), ("cover", "psd_cover", "psa_cover")
RIVALS = ("zero", "linear", "gibbs_ar")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("--scenarios", nargs="+", metavar="SUITE/NAME", help="default: all")
    parser.add_argument("--methods", nargs="+", help="run these side by side, and give their plain scores")
    parser.add_argument("--records", type=Path, help="with --methods: another folder of .npz records")
    parser.add_argument("--every", type=int, default=1, help="with --methods: take every Nth record")
    parser.add_argument("--masks", type=int, default=2, help="with --methods: cases per record")
    options = parser.parse_args()
    sys.path.insert(0, str(options.yardstick))
    yardstick = import_module("score")
    everything = [f"{suite}/{name}" for suite, names in yardstick.SUITES.items() for name in names]
    scenarios = [scenario.split("/") for scenario in options.scenarios or everything]
    (side_by_side if options.methods else against_stored)(yardstick, scenarios, options)


def against_stored(yardstick, scenarios, options) -> None:
    gibbs, zero = (yardstick.stored(options.yardstick / "reference.csv", name) for name in ("gibbs_ar", "zero"))
    header("Scenario", *(f"`{key}`" for key in SCORES + COVERS), "`gibbs_ar`'s covers", "Zero fill's ratios")
    ratios = []
    for suite, name in scenarios:
        ours = yardstick.measure(yardstick.product(None), folder(options, suite), suite, name)
        theirs, zeros = (
            {key: float(table[suite, name][key] or "nan") for key in SCORES + COVERS} for table in (gibbs, zero)
        )
        ratios.append([ours.get(key, np.nan) / theirs[key] for key in SCORES])
        row(
            f"{suite} {name}",
            *ratios[-1],
            *(ours.get(key, np.nan) for key in COVERS),
            ", ".join(f"{theirs[key]:.2f}" for key in COVERS if key in ours),
            ", ".join(f"{zeros[key] / theirs[key]:.1f}" for key in SCORES if key in ours),
        )
    row("**Geometric mean**", *np.exp(np.nanmean(np.log(ratios), axis=0)), *[""] * 5)


def side_by_side(yardstick, scenarios, options) -> None:
    header("Scenario", "Method", *(f"`{key}`" for key in SCORES + COVERS))
    for suite, name in scenarios:
        with tempfile.TemporaryDirectory() as chosen:
            for path in sorted(folder(options, suite).glob("*.npz"))[:: options.every]:
                shutil.copy(path, chosen)
            for method in options.methods:
                run = yardstick.rival(method) if method in RIVALS else yardstick.product(method)
                scores = yardstick.measure(run, Path(chosen), suite, name, masks=options.masks)
                row(f"{suite} {name}", f"`{method}`", *(scores.get(key, np.nan) for key in SCORES + COVERS))


def folder(options, suite) -> Path:
    if options.methods and options.records:
        return options.records
    return options.yardstick / "records" / ("other" if suite == "other" else "quake")


def header(*names) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells) -> None:
    texts = (cell if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:.3f}" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


if __name__ == "__main__":
    main()
