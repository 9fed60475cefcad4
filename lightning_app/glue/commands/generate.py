"""`gapspec generate`: new spectrum-compatible motions from a result."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from tqdm import tqdm

from lightning_app.analysis.generation import generate
from lightning_app.glue.commands.options import add_export_option, check_out
from lightning_app.glue.results.result import Result, load
from lightning_app.records import Record
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.exports import Series, check_format, export, formats_in, is_untouched_export
from lightning_app.writing.names import safe_name, unused_name
from lightning_app.writing.netcdf import FILE_NAME
from lightning_app.writing.tables.estimates import SUMMARY


def main(command: str, arguments: Sequence[str]) -> int:
    description = "Draw new motions from a result's evolutionary PSD, for Monte Carlo analysis."
    parser = argparse.ArgumentParser(prog=f"gapspec {command}", description=description)
    parser.add_argument("result", type=Path, metavar="RESULT", help="a record's or a channel's folder, or a result.nc")
    parser.add_argument("--out", type=Path, default=Path("generated"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--draws", "--count", type=int, default=20, metavar="N", help="motions (default: 20)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_export_option(parser, default="txt")
    options = parser.parse_args(arguments)
    formats = formats_in(options.export or ["txt"])
    check_out(options.out)

    results = _loaded(options.result)
    records = _described(results)
    for record, format in product(records, formats):
        check_format(record, format)
    sources = "+".join(f"{result.record.fingerprint:016x}" for result in results)
    with tqdm(total=1 + len(formats) * len(results), desc="generating", unit="step", leave=False, disable=None) as bar:
        motions = generate(results, options.draws, options.seed)
        for (channel, result), format in product(enumerate(results), formats):
            bar.update()
            record, out = records[channel], options.out
            provenance = {"seed": options.seed, "source": sources, "result_seed": result.seed, "model": result.model}
            provenance |= {"channel": channel + 1} if len(results) > 1 else {}
            # A folder is replaced whole, so that motions of two runs never mix, and so only if nothing else is in it.
            taken = {path.name.casefold() for path in out.glob("*") if not is_untouched_export(path, provenance)}
            stem = safe_name(f"{record.name}-{record.component}")
            folder = out / unused_name(f"{stem}-seed{options.seed}-{format}", taken)
            with written_whole(folder) as draft:
                series = Series(record, format, "generated", range(len(motions)), siblings=records)
                export(motions[:, channel], series, draft, provenance)
            units = "g" if format == "at2" else record.units
            bar.write(f"{len(motions)} motions (units: {units}, step: {record.dt_s:g} s) in {folder}")
    return 0


def _loaded(path: Path) -> list[Result]:
    """Each channel's result in a record's folder, or the one that the path names."""
    is_record = (path / SUMMARY).is_file() and not (path / FILE_NAME).exists()
    below = sorted(path.glob(f"*/{FILE_NAME}")) if is_record else []
    return [load(each) for each in below or [path]]


def _described(results: Sequence[Result]) -> list[Record]:
    """What each channel's motions are. They begin when the last channel does."""
    records = [result.acceleration_record for result in results]
    start_time = max((record.start_time for record in records if record.start_time), default=None)
    return [replace(record, start_time=start_time) for record in records]
