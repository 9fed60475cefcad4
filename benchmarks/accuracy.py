"""Damage complete records, complete them, and score each method beside zero fill and a Gibbs sampler.

python benchmarks/accuracy.py FOLDER --cache rivals.jsonl
python benchmarks/accuracy.py FOLDER --scenarios paper/random30 stations --methods lstm dense --every 3 --masks 1
"""

import argparse
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from harness.cases import SUITES, Case, cases
from harness.methods import RIVALS, completed
from harness.scores import QUANTITIES, scores
from lightning_app import InputError

CACHE_VERSION = 1  # raise it when a rival or a score changes
BESIDE = ("gibbs", "zero_fill")


class Scorer:
    """Scores a method on a case. A rival's scores are kept in a file, one line for each, by the case's very samples."""

    def __init__(self, draws: int, cache: Path | None) -> None:
        self.draws, self.cache = draws, cache
        lines = cache.read_text().splitlines() if cache and cache.exists() else []
        self.known = dict(map(json.loads, lines))

    def __call__(self, case: Case, method: str) -> dict[str, float]:
        samples = hashlib.sha256(case.truth.astype("<f4").tobytes() + case.lost.tobytes()).hexdigest()[:16]
        key = f"{CACHE_VERSION} {method} {self.draws} {case.suite} {case.dt_s:g} {samples}"
        if key in self.known:
            return self.known[key]
        found = scores(case, completed(case, method, self.draws))
        if self.cache and method in RIVALS:
            with self.cache.open("a") as file:
                print(json.dumps([key, found]), file=file)
        return found


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="complete records, in any format that gapspec reads")
    parser.add_argument("--scenarios", nargs="+", default=SUITES, metavar="SUITE[/NAME]", help="default: all")
    parser.add_argument("--methods", nargs="*", default=["default"], help="of reconstruct, or linear_fill")
    parser.add_argument("--over", choices=[*BESIDE, "none"], default="gibbs", help="what each CRPS is divided by")
    parser.add_argument("--every", type=int, default=1, help="take every Nth record")
    parser.add_argument("--masks", type=int, help="times that each record is damaged; default: the suite's own")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--cache", type=Path, help="a file that keeps the rivals' scores for the next run")
    parser.add_argument("--csv", type=Path, help="write each case's own scores to this file")
    options = parser.parse_args(arguments)
    try:
        by_case = measured(options)
    except InputError as error:
        raise SystemExit(str(error)) from None
    if options.csv:
        by_case.to_csv(options.csv, index=False)
    report(by_case, options.over)


def measured(options: argparse.Namespace) -> pd.DataFrame:
    """A row of scores for each case and method."""
    scorer, methods, rows = Scorer(options.draws, options.cache), dict.fromkeys([*options.methods, *BESIDE]), []
    for suite, _, chosen in (each.partition("/") for each in options.scenarios):
        for scenario in [chosen] if chosen or suite not in SUITES else SUITES[suite].scenarios.split():
            for case in cases(options.folder, suite, scenario, options.masks, options.every):
                about = {"suite": suite, "scenario": scenario, "record": case.name}
                rows += [about | {"method": method} | scorer(case, method) for method in methods]
    if not rows:
        raise InputError(f"no complete record in {options.folder} suits these scenarios")
    return pd.DataFrame(rows)


def report(by_case: pd.DataFrame, over: str) -> None:
    """Tables by scenario, by suite and over all. A scenario's figure is the mean of its cases."""
    means = by_case.drop(columns="record").groupby(["suite", "scenario", "method"], sort=False).mean()
    errors, covers = (_columns(means, score) for score in ("crps", "cover"))
    if over == "none":
        _show("CRPS", errors)
    else:
        ratios = errors.div(errors.xs(over, level="method")).reindex(errors.index).drop(over, level="method")
        _show(f"CRPS as a share of that of {over}; below 1 is better", ratios)
        _show("The same, as geometric means", np.exp(_summary(np.log(ratios))))
    covers = covers.join(means.filter(["wild"])).query("not method.str.endswith('_fill')")
    _show("Share of true values inside the 95% band, and of draws with over three times the true peak", covers)
    _show("The same, as means", _summary(covers))
    _show("What was scored", by_case.groupby("suite", sort=False).agg(records=("record", "nunique")))


def _columns(means: pd.DataFrame, score: str) -> pd.DataFrame:
    names = {f"{quantity}_{score}": quantity for quantity in QUANTITIES}
    return means.filter(names).rename(columns=names)


def _summary(by_scenario: pd.DataFrame) -> pd.DataFrame:
    overall = pd.concat({"all": by_scenario.groupby("method", sort=False).mean()}, names=["suite"])
    return pd.concat([by_scenario.groupby(["suite", "method"], sort=False).mean(), overall])


def _show(title: str, table: pd.DataFrame) -> None:
    table = table.round(3).reset_index()
    print(f"\n{title}\n")
    for cells in [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]:
        print("|", " | ".join(map(_text, cells)), "|")


def _text(cell: object) -> str:
    if pd.isna(cell):
        return ""
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)


if __name__ == "__main__":
    main()
