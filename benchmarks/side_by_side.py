"""Sensors side by side: gaps are cut into real downloads, and the results compared with those of the intact ones.

python benchmarks/side_by_side.py STATIONS [CHECK ...]

The data belong to the networks AK, BK, CI and UW, and to NIED's KiK-net.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import lightning_app as gapspec
from stations import BRIB_NORTH, Check, by_code

GAP_S = 6.0
PERIODS_S = (0.2, 0.3, 0.5, 1.0)
ROUNDING = 1e-3  # a value that the gap does not touch still moves with the filter's corners and the window
OPTIONS = {"draws": 100, "periods_s": PERIODS_S}


def peak_s(record: gapspec.Record) -> float:
    """The time of the largest acceleration."""
    motion = np.diff(record.values) if record.quantity == "velocity" else record.values
    return float(np.abs(motion - motion.mean()).argmax()) * record.dt_s


def with_gap(
    records: list[gapspec.Record], codes: list[str], gap_s: float = GAP_S, later_s: float = 0
) -> list[gapspec.Record]:
    """These channels lose the time round the first one's peak."""
    cut = [record for record in records if record.component.rsplit(".")[-1] in codes]
    middle_s = peak_s(cut[0]) + later_s
    return [
        replace(each, values=np.where(np.abs(each.time_s - middle_s) < gap_s / 2, np.nan, each.values))
        if each in cut
        else each
        for each in records
    ]


def with_lost_end(records: list[gapspec.Record], codes: list[str]) -> list[gapspec.Record]:
    """These channels end a second before the first one's peak."""
    cut = [record for record in records if record.component.rsplit(".")[-1] in codes]
    return [each.part(0, round((peak_s(cut[0]) - 1) / each.dt_s)) if each in cut else each for each in records]


def within(what: str, found: gapspec.Estimate, intact: gapspec.Estimate, tolerance: float) -> Check:
    """Whether the interval holds the intact value, and lies near it."""
    low, _, high = (np.ravel(edge / intact.band.median) for edge in found.band)
    met = ((1 - tolerance <= low) & (low <= 1 + ROUNDING) & (high >= 1 - ROUNDING) & (high <= 1 + tolerance)).all()
    bands = ", ".join(f"{one:.4f} to {other:.4f}" for one, other in zip(low, high, strict=True))
    return Check(f"{what}, over the intact value", f"holds 1, within {tolerance:.0%}", bands, bool(met))


def mended(folder: Path, cuts: list[list[str]]) -> Iterator[Check]:
    records = gapspec.read(folder)
    intact = by_code(gapspec.reconstruct(records, **OPTIONS))
    for codes in cuts:
        results = by_code(gapspec.reconstruct(with_gap(records, codes), **OPTIONS))
        for code in codes:
            what = f"{folder.name} {code} with a gap"
            yield within(f"{what}: PSA", results[code].response, intact[code].response, 0.1)
            yield within(f"{what}: PGA", results[code].measures["pga"], intact[code].measures["pga"], 0.2)


def same_rate(stations: Path) -> Iterator[Check]:
    yield from mended(stations / "AK.BPAW", [["BNE", "BNN", "BNZ"], ["BHE", "BHN", "BHZ"]])


def other_rate(stations: Path) -> Iterator[Check]:
    yield from mended(stations / "UW.SP2", [["ENN"], ["ENZ"], ["BHN"], ["BHZ"]])


def lost_end(stations: Path) -> Iterator[Check]:
    """Little of the shaking is left to compare the sensors in, so the intervals may be wide."""
    edges = []
    for name, codes in (("AK.BPAW", ["BNE", "BNN", "BNZ"]), ("UW.SP2", ["BHN", "BHZ"])):
        records = gapspec.read(stations / name)
        intact, found = (
            by_code(gapspec.reconstruct(each, **OPTIONS)) for each in (records, with_lost_end(records, codes))
        )
        edges += [
            np.array(tuple(found[code].response.band))[:, 0] / intact[code].response.band.median for code in codes
        ]
    low, _, high = np.hstack(edges)
    held = np.mean((low <= 1) & (high >= 1))
    found_text = f"{held:.0%} of {low.size}; all lie from {low.min():.2f} to {high.max():.2f} of it"
    yield Check("Records that end before their peak: the intact PSA", "90% held", found_text, held >= 0.9)


def clipped(stations: Path) -> Iterator[Check]:
    results = by_code(gapspec.reconstruct(sorted(stations.glob("pleasant-hill/BK.BRIB.*.mseed")), **OPTIONS))
    low, _, high = results["HHN"].measures["pga"].band
    right = BRIB_NORTH[0]
    yield Check(
        "BK.BRIB HHN PGA", f"{right} ± 15%", f"{low:.3f} to {high:.3f}", 0.85 * right <= low and high <= 1.15 * right
    )


def no_harm(what: str, records: list[gapspec.Record], code: str) -> Check:
    """The draws are those that the instrument gives alone."""
    damaged = with_gap(records, [code])
    alone = [record for record in damaged if record.component.rsplit(".")[-1][:2] == code[:2]]
    beside, own = (by_code(gapspec.reconstruct(each, **OPTIONS))[code] for each in (damaged, alone))
    apart = by_code(gapspec.reconstruct(damaged, apart=True, **OPTIONS))[code]
    is_same = np.array_equal(beside.ensemble, own.ensemble)
    low, _, high = beside.measures["pga"].band
    least, _, most = apart.measures["pga"].band
    found = f"{'the same' if is_same else 'other'} draws; PGA {low:.3g} to {high:.3g}, apart {least:.3g} to {most:.3g}"
    return Check(f"{what} {code}", "the draws of its instrument alone", found, is_same)


def faulty(stations: Path) -> Iterator[Check]:
    yield no_harm("Beside a faulty channel: UW.SP2", gapspec.read(stations / "UW.SP2"), "ENE")
    records = gapspec.read(stations / "events/ridgecrest")
    for name in ("CCC", "JRC2", "MPM"):
        yield no_harm(
            f"Beside a saturated seismometer: CI.{name}", [each for each in records if each.site.station == name], "HNE"
        )


def borehole(stations: Path) -> Iterator[Check]:
    """KiK-net's two instruments, which each lose the time round their own peak."""
    records, options = gapspec.read(stations / "NGNH31"), {"draws": 100, "measures": ["transfer"]}
    intact = gapspec.reconstruct(records, **options).joint["gain_1_4"]
    yield Check("NGNH31 transfer", "E-W1 to E-W2", intact.label, intact.label.endswith("E-W1 to E-W2"))
    damaged = with_gap(with_gap(records, ["E-W1"], 2.0), ["E-W2"], 2.0)
    band = (intact.axes["frequency_hz"] >= 0.5) & (intact.axes["frequency_hz"] <= 20)
    low, _, high = gapspec.reconstruct(damaged, **options).joint["gain_1_4"].band
    held = np.mean(((low <= intact.band.median) & (intact.band.median <= high))[band])
    yield Check("NGNH31 with gaps: its gain from 0.5 to 20 Hz", "90% held", f"{held:.0%}", held >= 0.9)


def calibration(stations: Path) -> Iterator[Check]:
    """Gaps at other times in the shaking, each in another channel."""
    held = []
    for name, codes in (("AK.BPAW", ("BNE", "BHN", "BNZ", "BHE")), ("UW.SP2", ("ENN", "BHZ", "BHN", "ENZ"))):
        records = gapspec.read(stations / name)
        for number, later_s in enumerate(np.arange(-8, 16, 3)):
            code = codes[number % len(codes)]
            damaged = with_gap(records, [code], later_s=later_s)
            found = by_code(gapspec.reconstruct(damaged, **OPTIONS))[code]
            truth, lost = next(each.values for each in records if each.component.endswith(code)), found.record.lost
            low, _, high = found.waveform
            held.append(np.mean(((low <= truth) & (truth <= high))[lost]))
    found = f"{np.mean(held):.1%}; least {min(held):.0%}"
    yield Check(f"Lost samples held in {len(held)} gaps", "92% or more", found, np.mean(held) >= 0.92)


CHECKS = {check.__name__: check for check in (same_rate, other_rate, lost_end, clipped, faulty, borehole, calibration)}

if __name__ == "__main__":
    stations, *chosen = sys.argv[1:]
    print("| Check | Right | Found | Met |\n|---|---|---|---|")
    met = []
    for name in chosen or CHECKS:
        for check in CHECKS[name](Path(stations)):
            print(f"| {check.what} | {check.right} | {check.found} | {'yes' if check.met else 'NO'} |", flush=True)
            met.append(check.met)
    print(f"\n{sum(met)} of {len(met)} met")
    sys.exit(not all(met))
