"""`gapspec reconstruct`: from damaged files to ensembles, spectra, measures, exports and a report."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tqdm import tqdm

from lightning_app.glue.commands.options import add_export_option, check_out, export_formats
from lightning_app.glue.reading.options import add_reading_options, reading_options
from lightning_app.glue.results.exports import FORMATS
from lightning_app.networks.checkpoints import SHIPPED
from lightning_app.numerics.errors import InputError

if TYPE_CHECKING:
    from lightning_app.glue.batch.run import Outcome

MOST_FULL_VERDICTS = 3  # a longer batch gets a line for each channel


def main(command: str, arguments: Sequence[str]) -> int:
    options = _parser(command).parse_args(arguments)
    exports = export_formats(options.export)
    if options.jobs < 1 or (options.export_draws is not None and options.export_draws < 1):
        raise InputError("--jobs and --export-draws must be at least 1")
    if options.export_draws and not exports:
        raise InputError(f"--export-draws needs --export with one of {', '.join(FORMATS)}")
    check_out(options.out)

    # Only now, so that --help and mistakes are answered at once.
    from lightning_app.glue.batch.run import run_batch
    from lightning_app.glue.batch.settings import Settings

    lists = {"periods_s": options.periods, "dampings": options.damping}
    measuring: dict = {name: sorted(set().union(*given)) for name, given in lists.items() if given}
    if options.highpass is not None:
        measuring["highpass_hz"] = options.highpass
    settings = Settings(
        options.method,
        options.draws,
        options.seed,
        reading_options(options),
        measuring,
        exports,
        options.export_draws,
        options.figures,
    )
    outcomes, summary = run_batch(options.files, options.out, settings, options.jobs, _announce)
    rows = [row for outcome in outcomes for row in outcome.rows]
    failed = sum("error" in row for row in rows)
    if len(outcomes) > 1:
        skipped = sum(len(outcome.rows) for outcome in outcomes if outcome.skipped)
        _say(f"Channels: {len(rows) - failed} done ({skipped} in an earlier run), {failed} failed. Summary: {summary}")
    return int(failed > 0)


def _announce(outcome: "Outcome", records: int) -> None:
    judged = [row for row in outcome.rows if "lines" in row]
    if judged and outcome.folder:
        _say(f"{outcome.folder / 'report.html'}{' (skipped: already finished)' if outcome.skipped else ''}")
    for row in judged:
        headline, *details = row["lines"]
        _say(f"  {row['component']}: {headline}")
        for line in details if records <= MOST_FULL_VERDICTS else ():
            _say(f"    {line}")
    for row in outcome.rows:
        if "error" in row:
            subject = row["file"] + (f", {row['component']}" if "component" in row else "")
            # Two inputs may share a name, so the whole path takes the place of the name that a reader gave.
            cause = row["error"].removeprefix(f"{row['file']}: ").removeprefix(f"{Path(row['file']).name}: ")
            _say(f"gapspec reconstruct: {subject}: {cause}", sys.stderr)


def _say(line: str, stream: TextIO | None = None) -> None:
    """Print above the progress bar. A name's control characters must not reach the terminal."""
    tqdm.write("".join(letter if letter.isprintable() else "?" for letter in line), stream)


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",") if number]


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}",
        usage="%(prog)s FILE [FILE ...] --out DIR [options]",
        description="Complete damaged records. Each gets DIR/RECORD/report.html, and each of its channels "
        "DIR/RECORD/CHANNEL/result.nc with figures and tables. A rerun skips what is finished.",
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="records, or folders of them")
    add("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    add("--jobs", type=int, default=1, metavar="N", help="records to work on at once (default: 1)")
    add_reading_options(parser)

    add = parser.add_argument_group("ensemble").add_argument
    add("--method", default="default", metavar="NAME", help=f"{', '.join(SHIPPED)}, or a checkpoint's path")
    add("--draws", type=int, default=500, metavar="N", help="complete records to draw (default: 500)")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")

    add = parser.add_argument_group("measures").add_argument
    add("--periods", nargs="+", type=numbers, metavar="S", help="of the response spectrum (default: 0.01 to 10 s)")
    add("--damping", nargs="+", type=numbers, metavar="RATIO", help="one or more (default: 0.05)")
    add("--highpass", type=float, metavar="HZ", help="the filter corner for PGV and PGD (default: 0.1)")

    outputs = parser.add_argument_group("outputs")
    add_export_option(outputs, default="none")
    add = outputs.add_argument
    add("--export-draws", type=int, metavar="N", help="export only the first N draws (default: all)")
    add("--no-figures", dest="figures", action="store_false", help="leave out the PNG figures")
    return parser
