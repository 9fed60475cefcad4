"""`gapspec check`: test the intervals on your own record."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lightning_app.analysis import Drawing
from lightning_app.analysis.validation.tallies import Check
from lightning_app.glue.checking import check
from lightning_app.glue.commands.options import add_network_options
from lightning_app.numerics.scoring.hiding import PATTERNS, Hiding, patterns_for
from lightning_app.reading import read
from lightning_app.reading.options import add_reading_options, reading_options
from lightning_app.records import InputError, Recording, recordings
from lightning_app.writing.figures.checks import check_table, write_checks
from lightning_app.writing.names import new_folder


def main(command: str, arguments: Sequence[str]) -> int:
    options = _parser(command).parse_args(arguments)
    records = read(options.files, **reading_options(options))
    wanted = {record: list(dict.fromkeys(options.pattern or patterns_for(record))) for record in records}
    objections = {(record, each): Hiding(each).objection(record) for record in records for each in wanted[record]}
    if all(objections.values()):
        raise InputError(next(iter(objections.values())))
    drawing = Drawing(options.method, device=options.device, network_class=options.network_class)
    settings = {name: getattr(options, name) for name in ("share", "gaps", "rail", "trials", "draws", "seed", "apart")}
    inputs = {"file": ", ".join(map(str, options.files)), "model": drawing.model, **settings}

    for recording in recordings(records):
        plan: dict[str, list[str]] = {}
        for record in recording:
            for pattern in wanted[record]:
                if objections[record, pattern]:
                    print(f"Left out: {objections[record, pattern]}.\n")
                else:
                    plan.setdefault(pattern, []).append(record.component)
        if not plan:
            continue
        found = _checks(recording, plan, imputer=drawing.network, **settings)
        home = new_folder(options.out, recording.name)
        for component, checks in found.items():
            title, folder = f"{recording.name}, {component}", new_folder(home, component)
            write_checks(folder, title, checks, {"record": recording.name, "component": component, **inputs})
            print(title, *map(check_table, checks), f"calibration.png and check.json are in {folder}\n", sep="\n\n")
    return 0


def _checks(recording: Recording, plan: dict[str, list[str]], **settings: Any) -> dict[str, list[Check]]:
    """Each channel's checks, given the channels that each pattern is to damage."""
    found: dict[str, list[Check]] = {record.component: [] for record in recording}
    with tqdm(total=len(plan), desc=recording.name, bar_format="{l_bar}{bar}|", leave=False, disable=None) as bar:
        for pattern, components in plan.items():
            checks = check(recording, pattern=pattern, components=components, progress=bar.update, **settings)
            for component, one in checks.items():
                found[component].append(one)
    return {component: checks for component, checks in found.items() if checks}


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}",
        description="Hide samples that were observed, reconstruct them, and see how often the bands hold the truth.",
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="damaged or complete records")
    add("--out", type=Path, default=Path("checks"), metavar="DIR", help="default: %(default)s")
    add_network_options(parser)
    usual = "like the record's own, or random and gaps if it has none"
    add("--pattern", choices=PATTERNS, action="append", help=f"the damage to do; may be repeated (default: {usual})")
    add("--share", type=float, default=0.3, help="the share that random and gaps lose (default: %(default)s)")
    add("--gaps", type=int, default=10, metavar="N", help="the number of gaps (default: %(default)s)")
    add("--rail", type=float, default=0.6, help="clip at this share of the rails or peak (default: %(default)s)")
    add("--trials", type=int, default=10, metavar="N", help="masks for each pattern (default: %(default)s)")
    add("--draws", type=int, default=100, metavar="N", help="in each trial (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="default: %(default)s")
    add_reading_options(parser)
    return parser
