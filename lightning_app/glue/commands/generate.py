"""`gapspec generate`: new spectrum-compatible motions from a result."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.commands.options import add_export_option, check_out, export_formats
from lightning_app.glue.generation import generate
from lightning_app.glue.results.exports import check_format, export, is_untouched_export
from lightning_app.glue.results.names import safe_name, unused_name
from lightning_app.glue.results.netcdf import load


def main(command: str, arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}",
        description="Draw new motions from a result's evolutionary PSD, for Monte Carlo analysis.",
    )
    parser.add_argument("result", type=Path, metavar="RESULT", help="a result.nc, or the channel's folder")
    parser.add_argument("--out", type=Path, default=Path("generated"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--draws", "--count", type=int, default=20, metavar="N", help="motions (default: 20)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    add_export_option(parser, default="txt")
    options = parser.parse_args(arguments)
    formats = export_formats(options.export or ["txt"])
    check_out(options.out)

    result = load(options.result)
    record = result.acceleration_record
    for format in formats:
        check_format(record, format)
    source = {"source": f"{result.record.fingerprint:016x}", "result_seed": result.seed, "model": result.model}
    provenance = {"seed": options.seed, **source}
    with tqdm(total=1 + len(formats), desc="generating", unit="step", leave=False, disable=None) as bar:
        motions = generate(result, options.draws, options.seed)
        # A folder is replaced whole, so that motions of two runs never mix, and so only if nothing else is in it.
        taken = {path.name.casefold() for path in options.out.glob("*") if not is_untouched_export(path, provenance)}
        stem = safe_name(f"{record.name}-{record.component}")
        for format in formats:
            bar.update()
            folder = options.out / unused_name(f"{stem}-seed{options.seed}-{format}", taken)
            with written_whole(folder) as draft:
                export(motions, record, format, draft, origin="generated", provenance=provenance)
            units = "g" if format == "at2" else record.units
            bar.write(f"{len(motions)} motions (units: {units}, step: {record.dt_s:g} s) in {folder}")
    return 0
