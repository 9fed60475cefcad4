"""`gapspec demo`: damage a real accelerogram, reconstruct it and compare the result with the truth."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly
from tqdm import tqdm

from lightning_app.glue.commands.options import check_out
from lightning_app.glue.reconstruction import reconstruct
from lightning_app.glue.results.result import Result
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.scoring.scores import covered
from lightning_app.reading import read
from lightning_app.records import Record
from lightning_app.writing.atomic import written_whole

RATE_HZ = 50  # that of the papers' networks
GAP_AFTER_ENERGY, GAP_S, LOST_SHARE = 0.3, 2.0, 0.3


def main(command: str, arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=f"gapspec {command}", description="Damage a real accelerogram, reconstruct it and compare with the truth."
    )
    parser.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--method", default="default", metavar="NAME_OR_CHECKPOINT", help="default: %(default)s")
    parser.add_argument("--draws", type=int, default=500, metavar="N", help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the draws (default: %(default)s)")
    options = parser.parse_args(arguments)
    check_out(options.out)

    complete = accelerogram()
    record = damaged(complete)
    with tqdm(total=1.0, desc="reconstructing", bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:
        drawing = {name: getattr(options, name) for name in ("draws", "seed", "method")}
        results = reconstruct([record], progress=lambda share: bar.update(0.6 * share), **drawing)
        bar.set_description("drawing")
        (report,) = results.write(options.out, {record.component: complete.values})
    (result,) = results
    table = options.out / f"{record.name}-damaged.csv"
    with written_whole(table) as draft:
        rows = (f"{t:.2f},{'' if np.isnan(x) else x}\n" for t, x in zip(record.time_s, record.values, strict=True))
        draft.write_text("time_s,E-W\n" + "".join(rows), encoding="ascii")

    print(
        f"K-NET station {record.name}, {record.component} (data: NIED), {record.values.size / RATE_HZ:g} s at "
        f"{RATE_HZ} Hz.\nRemoved {GAP_S:g} s of the strong phase and {LOST_SHARE:.0%} of all samples at random; "
        f"drew {options.draws} complete records.\n"
    )
    print(comparison(result, result.of_complete(complete.values)))
    print(f"\nOpen {report}; the figures beside the truth are below it. To try the damaged file yourself:")
    print(" ", shlex.join(["gapspec", "reconstruct", str(table), "--units", "m/s2", "--out", str(options.out)]))
    return 0


def accelerogram() -> Record:
    """The K-NET record that ObsPy installs, at the demo's rate."""
    (record,) = read(Path(str(files("obspy") / "io/nied/tests/data/test.knet")))
    values = resample_poly(record.values - record.values.mean(), RATE_HZ, round(1 / record.dt_s))
    return replace(record, values=values, dt_s=1 / RATE_HZ, name="AKT013", component="E-W")


def damaged(record: Record) -> Record:
    """The record with a gap in its strong phase, and samples lost at random throughout."""
    lost = lose(record.values.size, "random", LOST_SHARE, np.random.default_rng(0))
    energy = np.cumsum(record.values**2)
    start = np.searchsorted(energy, GAP_AFTER_ENERGY * energy[-1])
    lost[start : start + round(GAP_S / record.dt_s)] = True
    return replace(record, values=np.where(lost, np.nan, record.values))


def comparison(result: Result, truth: Result) -> str:
    """Two tables: each measure beside the truth, and how well the bands and zero fill match it."""
    lines = [f"{'':<24}{'truth':>10}{'median':>10}{'95% interval':>24}{'zero fill':>11}"]
    for name, measure in result.measures.items():
        label, (low, median, high) = f"{measure.label} ({measure.units})", measure.band
        true, interval = truth.measures[name].draws[0], f"{low:.3g} to {high:.3g}"
        lines.append(f"{label:<24}{true:>10.3g}{median:>10.3g}{interval:>24}{measure.zero_fill:>11.3g}")

    lines += ["", f"{'':<24}{'truth in the 95% band':>22}{'mean error':>22}{'zero fill':>11}"]
    lost = result.record.lost
    draws, true = result.ensemble[:, lost], truth.ensemble[0, lost]
    error, zero_error = (np.abs(fill - true).mean() for fill in (draws.mean(axis=0), result.zero_filled[lost]))
    lines.append(f"{'Lost samples (m/s2)':<24}{covered(draws, true).mean():>22.0%}{error:>22.3g}{zero_error:>11.3g}")
    spectra = {"PSD": (result.psd, truth.psd, 10), "PSA": (result.response, truth.response, 20)}
    for label, (ours, theirs, decibels) in spectra.items():
        assert ours and theirs
        true = theirs.draws[0]
        error, zero_error = (decibels * np.abs(np.log10(x / true)).mean() for x in (ours.band.median, ours.zero_fill))
        lines.append(f"{label + ' (dB)':<24}{covered(ours.draws, true).mean():>22.0%}{error:>22.2f}{zero_error:>11.2f}")
    return "\n".join(lines)
