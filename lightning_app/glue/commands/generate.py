"""`gapspec generate`: new spectrum-compatible motions from a result."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.generation import generate
from lightning_app.glue.results.exports import FORMATS, check_format, export
from lightning_app.glue.results.names import safe_name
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
    parser.add_argument("--export", choices=FORMATS, action="append", help="may be repeated (default: txt)")
    options = parser.parse_args(arguments)

    result = load(options.result)
    record = result.record
    if result.seismic:
        record = replace(record, units="m/s2", quantity="acceleration")
    formats = list(dict.fromkeys(options.export or ["txt"]))
    for format in formats:
        check_format(record, format)
    provenance = {"seed": options.seed, "result_seed": result.seed, "model": result.model}
    with tqdm(total=1 + len(formats), desc="generating", unit="step", leave=False, disable=None) as bar:
        motions = generate(result, options.draws, options.seed)
        for format in formats:
            bar.update()
            # A folder of its own, replaced whole, so that motions of two runs never mix.
            stem = safe_name(f"{record.name}-{record.component}")
            folder = options.out / f"{stem}-seed{options.seed}-{format}"
            with written_whole(folder) as draft:
                export(motions, record, format, draft, origin="generated", provenance=provenance)
            units = "g" if format == "at2" else record.units
            bar.write(f"{len(motions)} motions (units: {units}, step: {record.dt_s:g} s) in {folder}")
    return 0
