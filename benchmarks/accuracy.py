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
ALL_SCORES = (*SCORES, "im_crps", "cross_crps", "rotd_crps")
RIVALS = ("zero", "linear", "gibbs_ar", "gibbs_var")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick", type=Path)
    parser.add_argument("--scenarios", nargs="+", metavar="SUITE[/NAME]", help="default: all")
    parser.add_argument("--methods", nargs="+", help="run these side by side, and give their plain scores")
    parser.add_argument("--records", type=Path, help="with --methods: another folder of .npz records")
    parser.add_argument("--every", type=int, default=1, help="with --methods: take every Nth record")
    parser.add_argument("--masks", type=int, help="cases per record; default: as in the stored scores")
    options = parser.parse_args()
    sys.path.insert(0, str(options.yardstick))
    yardstick = import_module("score")
    scenarios = []
    for suite, _, name in (each.partition("/") for each in options.scenarios or yardstick.SUITES):
        scenarios += [(suite, each) for each in ([name] if name else yardstick.SUITES[suite])]
    if options.methods:
        side_by_side(yardstick, scenarios, options)
    else:
        against_stored(yardstick, scenarios, options.masks)


def against_stored(yardstick, scenarios, masks=None) -> None:
    """Ratios to the best stored method in each score; and for each of those, the geometric mean of its ratios."""
    stored = {"Zero fill": ["zero"], "Gibbs": ["gibbs_ar", "gibbs_var"], "0.1.0": ["0.1.0"]}
    tables = {
        label: {key: each for name in names for key, each in yardstick.stored(yardstick.REFERENCE, name).items()}
        for label, names in stored.items()
    }
    header("Scenario", *(f"`{key}`" for key in ALL_SCORES), "Covers", "`wild`", *stored)
    groups = {}
    for suite, name in scenarios:
        ours = yardstick.measure(yardstick.product(None), yardstick.folder_of(suite), suite, name, masks=masks)
        if suite in yardstick.FIELD_SUITES:
            group, best = suite, yardstick.best(yardstick.REFERENCE, suite, name)
        else:
            group, gibbs = "one channel's strong phase", tables["Gibbs"][suite, name]
            best = {key: float(gibbs[key]) for key in SCORES if gibbs[key]}
        ratios = [ours[key] / best[key] if key in best else np.nan for key in ALL_SCORES]
        covers = [ours.get(key.replace("crps", "cover"), np.nan) for key in ALL_SCORES]
        rivals = [
            geometric([float(table[suite, name][key]) / best[key] for key in best])
            if (suite, name) in table
            else np.nan
            for table in tables.values()
        ]
        groups.setdefault(group, []).append((ratios, covers))
        row(f"{suite} {name}", *ratios, f"{np.nanmin(covers):.2f} to {np.nanmax(covers):.2f}", ours["wild"], *rivals)
    for group, rows in groups.items():
        ratios, covers = np.ma.masked_invalid(rows).transpose(1, 2, 0)
        print(
            f"{group}: geometric mean {geometric(ratios.compressed()):.3f}; by score",
            np.ma.exp(np.ma.log(ratios).mean(1)).round(3),
        )
        print(f"{group}: mean covers", covers.mean(1).round(3))


def side_by_side(yardstick, scenarios, options) -> None:
    header("Scenario", "Method", *(f"`{key}`" for key in SCORES + COVERS))
    for suite, name in scenarios:
        with tempfile.TemporaryDirectory() as chosen:
            for path in sorted((options.records or yardstick.folder_of(suite)).glob("*.npz"))[:: options.every]:
                shutil.copy(path, chosen)
            for method in options.methods:
                run = yardstick.rival(method) if method in RIVALS else yardstick.product(method)
                scores = yardstick.measure(run, Path(chosen), suite, name, masks=options.masks)
                row(f"{suite} {name}", f"`{method}`", *(scores.get(key, np.nan) for key in SCORES + COVERS))


def geometric(ratios) -> float:
    return float(np.exp(np.mean(np.log(ratios))))


def header(*names) -> None:
    row(*names)
    row(*["---"] * len(names))


def row(*cells) -> None:
    texts = (cell if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:.3f}" for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


if __name__ == "__main__":
    main()
