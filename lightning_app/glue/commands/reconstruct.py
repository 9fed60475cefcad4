"""`gapspec reconstruct`: from damaged files to ensembles, spectra, measures, exports and a report."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from tqdm import tqdm

from lightning_app.glue.commands.options import add_export_option, add_network_options, add_worker_options, check_out
from lightning_app.reading.options import add_reading_options, reading_options
from lightning_app.writing.names import printable

if TYPE_CHECKING:
    from lightning_app.glue.batch.run import Finished

MOST_FULL_VERDICTS = 3  # a longer batch gets each channel's headline, and its reason


def main(command: str, arguments: Sequence[str]) -> int:
    options = _parser(command).parse_args(arguments)
    check_out(options.out)

    # Only now, so that --help and mistakes are answered at once.
    from lightning_app.analysis import Drawing, Measuring
    from lightning_app.glue.batch.run import run_batch
    from lightning_app.glue.batch.settings import Settings
    from lightning_app.glue.batch.workers import Workers
    from lightning_app.glue.reconstruction import fields_of
    from lightning_app.writing.folder.recording import Outputs

    for name in ("periods_s", "dampings"):
        if lists := getattr(options, name):
            setattr(options, name, sorted(set().union(*lists)))

    drawing, measuring, outputs = (kind(**fields_of(kind, vars(options))) for kind in (Drawing, Measuring, Outputs))
    settings = Settings(reading_options(options), drawing, measuring, outputs)  # type: ignore[arg-type]
    outcomes, overview = run_batch(
        options.files, options.out, settings, Workers(options.jobs, options.scheduler), _announce
    )
    rows = [row for outcome in outcomes for row in outcome.rows]
    failed = sum("error" in row for row in rows)
    if len(outcomes) > 1:
        skipped = sum(len(outcome.rows) for outcome in outcomes if outcome.skipped)
        _say(f"Channels: {len(rows) - failed} done ({skipped} in an earlier run), {failed} failed.")
    if len(outcomes) > 1 or options.flatfile_only:
        _say(f"Overview: {', '.join(map(str, overview))}")
    return int(failed > 0)


def _announce(outcome: "Finished", records: int) -> None:
    judged = [row for row in outcome.rows if "lines" in row]
    if judged and outcome.folder:
        report = outcome.folder / "report.html"
        title = report if report.exists() else judged[0]["record"]
        _say(f"{title}{' (skipped: already finished)' if outcome.skipped else ''}")
    verdicts = [([f"{row['component']}: {row['lines'][0]}", *row["lines"][1:]], row.get("reason")) for row in judged]
    verdicts += [(row["rotd_lines"], None) for row in outcome.rows if "rotd_lines" in row]
    for (headline, *details), reason in verdicts:
        _say(f"  {headline}")
        for line in details if records <= MOST_FULL_VERDICTS else filter(None, [reason]):
            _say(f"    {line}")
    for row in outcome.rows:
        if "error" in row:
            subject = row["file"] + (f", {row['component']}" if "component" in row else "")
            # Two inputs may share a name, so the whole path takes the place of the name that a reader gave.
            cause = row["error"].removeprefix(f"{row['file']}: ").removeprefix(f"{Path(row['file']).name}: ")
            _say(f"gapspec reconstruct: {subject}: {cause}", sys.stderr)


def _say(line: str, stream: TextIO | None = None) -> None:
    """Print above the progress bar. A name's control characters must not reach the terminal."""
    tqdm.write(printable(line), stream)


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",") if number]


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}",
        usage="%(prog)s FILE [FILE ...] --out DIR [options]",
        description="Complete damaged records. Each gets DIR/RECORD/report.html, and each of its channels "
        "DIR/RECORD/CHANNEL/result.nc with figures and tables. DIR/flatfile.csv has a row for each instrument. "
        "A rerun skips what is finished.",
    )
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="records, or folders of them")
    add("--out", required=True, type=Path, metavar="DIR", help="where the results go")
    add_worker_options(parser)
    add_reading_options(parser)

    ensemble = parser.add_argument_group("ensemble")
    add_network_options(ensemble)
    add = ensemble.add_argument
    add("--draws", type=int, default=500, metavar="N", help="complete records to draw (default: 500)")
    add("--seed", type=int, default=0, metavar="N", help="(default: 0)")

    add = parser.add_argument_group("measures").add_argument
    several: dict[str, Any] = {"nargs": "+", "type": numbers}
    add("--periods", dest="periods_s", metavar="S", help="of the response spectrum (default: 0.01 to 10 s)", **several)
    add("--damping", dest="dampings", metavar="RATIO", help="one or more (default: 0.05)", **several)
    more = "more of them: coherence, transfer, hv, modes, waves, turbulence"
    add("--measures", dest="more_measures", action="extend", nargs="+", metavar="NAME", help=more)
    band = "measure waves between these frequencies in Hz (default: from the record)"
    add("--wave-band", dest="wave_band_hz", type=float, nargs=2, metavar=("LOW", "HIGH"), help=band)
    add("--segment", dest="segment_s", type=float, metavar="S", help="of the PSD (default: from the record)")
    add("--wavelet", metavar="NAME", help="of the evolutionary PSD: a complex one of PyWavelets, such as cmor10-1")

    add = parser.add_argument_group("processing", "By default the corners are chosen from the record.").add_argument
    add("--highpass", dest="highpass_hz", type=float, metavar="HZ", help="the filter's lower corner")
    add("--lowpass", dest="lowpass_hz", type=float, metavar="HZ", help="its upper corner")
    add("--no-process", dest="process", action="store_false", help="measure the samples as they are")

    outputs = parser.add_argument_group("outputs")
    add_export_option(outputs, default="none")
    add = outputs.add_argument
    add("--export-draws", type=int, metavar="N", help="export only the first N draws (default: all)")
    add("--export-representative", type=int, metavar="N", help="export N draws that stand for all, with weights")
    add("--export-recorded", action="store_true", help="export at2 and txt as recorded, with no processing")
    add("--no-figures", dest="figures", action="store_false", help="leave out the PNG figures")
    add("--flatfile-only", action="store_true", help="write flatfile.csv and summary.csv, and nothing for each record")
    return parser
