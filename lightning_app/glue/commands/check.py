"""`gapspec check`: test the intervals on your own record."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from tqdm import tqdm

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.checking import PATTERNS, Check, calibration_figure, check, patterns_for
from lightning_app.glue.new_folders import new_folder
from lightning_app.glue.reading import read
from lightning_app.glue.reading.options import add_reading_options, reading_options
from lightning_app.glue.results import plots
from lightning_app.networks.checkpoints import identity, load_imputer

FORMAT_VERSION = 1


def main(command: str, arguments: Sequence[str]) -> int:
    options = _parser(command).parse_args(arguments)
    records = read(options.file, **reading_options(options))
    imputer, model = load_imputer(options.method), identity(options.method)
    settings = {name: getattr(options, name) for name in ("share", "gaps", "rail", "trials", "draws", "seed")}
    homes: dict[str, Path] = {}
    for record in records:
        patterns = list(dict.fromkeys(options.pattern or patterns_for(record)))
        title = f"{record.name}, {record.component}"
        with tqdm(total=len(patterns), desc=title, bar_format="{l_bar}{bar}|", leave=False, disable=None) as bar:
            checks = [check(record, imputer, pattern, **settings, progress=bar.update) for pattern in patterns]

        if record.name not in homes:
            homes[record.name] = new_folder(options.out, record.name)
        folder = new_folder(homes[record.name], record.component)
        results = {
            one.pattern: {"damage": one.damage} | {outcome.quantity: outcome.summary() for outcome in one.outcomes}
            for one in checks
        }
        header = {"format_version": FORMAT_VERSION, "record": record.name, "component": record.component}
        inputs = {"file": str(options.file), "model": model, **settings}
        with written_whole(folder / "check.json") as draft:
            draft.write_text(json.dumps(header | inputs | {"checks": results}, indent=1))
        with written_whole(folder / "calibration.png") as draft, matplotlib.rc_context(plots.STYLE):
            calibration_figure(title, checks).savefig(draft, dpi=150)
        print(title, *map(_table, checks), f"calibration.png and check.json are in {folder}\n", sep="\n\n")
    return 0


def _table(one: Check) -> str:
    lines = [
        f"{one.pattern}: {one.damage}",
        f"{'':<18}{'in the 95% band':>16}  {'':<18}{'error':>10}{'CRPS':>10}{'zero fill':>11}{'linear':>10}",
    ]
    for outcome in one.outcomes:
        label, errors = f"{outcome.quantity} ({outcome.units})", outcome.errors
        lines.append(
            f"  {label:<18}{outcome.coverage():>7.1%} ± {100 * outcome.margin:>4.1f}  {outcome.verdict:<18}"
            f"{errors['mean']:>10.3g}{errors['crps']:>10.3g}{errors['zero_fill']:>11.3g}{errors['linear_fill']:>10.3g}"
        )
    return "\n".join(lines)


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}",
        description="Hide samples that were observed, reconstruct them, and see how often the bands hold the truth.",
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a damaged or a complete record")
    add("--out", type=Path, default=Path("checks"), metavar="DIR", help="default: %(default)s")
    add("--method", default="default", metavar="NAME_OR_CHECKPOINT", help="default: %(default)s")
    add(
        "--pattern",
        choices=PATTERNS,
        action="append",
        help="the damage to do; may be repeated (default: like the record's own, or random and gaps if it has none)",
    )
    add("--share", type=float, default=0.3, help="the share that random and gaps lose (default: %(default)s)")
    add("--gaps", type=int, default=10, metavar="N", help="the number of gaps (default: %(default)s)")
    add("--rail", type=float, default=0.6, help="clip at this share of the rails or peak (default: %(default)s)")
    add("--trials", type=int, default=10, metavar="N", help="masks for each pattern (default: %(default)s)")
    add("--draws", type=int, default=100, metavar="N", help="in each trial (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_reading_options(parser)
    return parser
