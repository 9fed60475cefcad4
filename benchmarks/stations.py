"""Raw station downloads against values that are known otherwise, with default settings.

python benchmarks/stations.py STATIONS [FOLDER ...]

The references come from ObsPy's removal of the response, from gmprocess 2.8.0, and from sensors that stand side by
side. The data belong to the networks AK, BK, CE, CI, HV, NC, NN, NP, TA and UW, and to NIED's KiK-net.
"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import lightning_app as gapspec

TOLERANCE = 0.05
# Model-labelled, from plots and from the accelerometers beside them.
SATURATED = re.compile(r"HV\.(?!HOVE\.\.HHN).*|BK\.BRIB\.01\.[BH]H[EN]|CI\.(CCC|JRC2|MPM)\.\.BH.|NN\.SBT.*")
SATURATED_COUNT = 22
BRIB_PERIODS_S = (0.1, 0.2, 0.3, 1.0)
BRIB_QUANTITIES = ("PGA", "PGV", "Arias", *(f"PSA {period_s:g} s" for period_s in BRIB_PERIODS_S))
# The accelerometer's, rotated to north and east.
BRIB_NORTH = (0.430, 0.0268, 0.00507, 0.675, 0.917, 0.443, 0.233)
BRIB_EAST = (0.482, 0.0149, 0.00458, 0.730, 0.969, 0.357, 0.106)


class Check(NamedTuple):
    what: str
    right: str
    found: str
    met: bool


def close(what: str, right: float, found: float, tolerance: float = TOLERANCE) -> Check:
    return Check(what, f"{right:.4g}", f"{found:.4g} ({found / right - 1:+.1%})", abs(found / right - 1) <= tolerance)


def unreliable(result: gapspec.Result, wanted: bool = True) -> Check:
    status = result.verdict.status
    right = "unreliable" if wanted else "complete"
    return Check(f"{result.record.component} verdict", right, status, status == right)


def by_code(results: list[gapspec.Result]) -> dict[str, gapspec.Result]:
    return {result.record.component.rsplit(".")[-1]: result for result in results}


def spectrum(what: str, periods_s: tuple[float, ...], right: tuple[float, ...], estimate) -> Iterator[Check]:
    for period_s, value, found in zip(periods_s, right, estimate.band.median[0], strict=True):
        yield close(f"{what} {period_s:g} s", value, found)


def short_period(folder: Path) -> Iterator[Check]:
    periods_s = (0.2, 0.5, 1.0)
    yield unreliable(gapspec.reconstruct(folder)[0])
    (result,) = gapspec.reconstruct(folder, periods_s=periods_s, detect=False)  # saturated, but its response is known
    yield from spectrum("NN.SBT PSA", periods_s, (3.63e-4, 3.01e-4, 2.32e-4), result.response)


def vertical_first(folder: Path) -> Iterator[Check]:
    periods_s = (0.1, 0.3, 1.0)
    rotd50 = gapspec.reconstruct(folder, periods_s=periods_s).rotd["rotd50"]
    yield from spectrum("BK.VALB RotD50", periods_s, (1.711e-3, 1.461e-3, 1.225e-3), rotd50)


def borehole(folder: Path) -> Iterator[Check]:
    periods_s = (0.1, 0.3, 1.0)
    found = {each.recording.instrument: each for each in gapspec.reconstruct(folder, periods_s=periods_s).recordings}
    right = ["BO.NGNH31.borehole", "BO.NGNH31.surface"]
    yield Check("NGNH31 instruments", ", ".join(right), ", ".join(found), list(found) == right)
    yield from spectrum(
        "NGNH31 surface RotD50", periods_s, (36.4e-3, 3.85e-3, 0.549e-3), found[right[1]].rotd["rotd50"]
    )


def side_by_side(folder: Path) -> Iterator[Check]:
    results = by_code(gapspec.reconstruct(folder))

    def amplitude(code: str) -> float:
        """Of the ground's acceleration, from 0.5 to 8 Hz."""
        result = results[code]
        acceleration, dt_s = result.acceleration(result.draw(0)), result.record.dt_s
        frequency_hz = np.fft.rfftfreq(acceleration.size, dt_s)
        return np.linalg.norm(np.fft.rfft(acceleration)[(frequency_hz >= 0.5) & (frequency_hz <= 8)]) * dt_s

    for axis in "NZ":
        yield close(f"UW.SP2 BH{axis} over EN{axis}", 1, amplitude(f"BH{axis}") / amplitude(f"EN{axis}"))
    yield unreliable(results["BHE"])


def saturated(folder: Path) -> Iterator[Check]:
    for result in gapspec.reconstruct(folder):
        is_sound = result.record.component == "HV.HOVE..HHN"
        yield unreliable(result, wanted=not is_sound)
        if is_sound:
            yield close("HV.HOVE..HHN PGA", 0.157, result.measures["pga"].band.median)


def event(folder: Path) -> Iterator[Check]:
    yield from _clipped_beside_an_accelerometer(sorted(folder.glob("BK.BRIB.*.mseed")))
    with folder.with_name(f"{folder.name}-gmprocess.csv").open() as file:
        rows = {row["instrument"]: row for row in csv.DictReader(file)}
    columns = [name for name in rows["BK.BRIB.01.HN"] if name.startswith("rotd50_psa_")]
    periods_s = [float(name.removeprefix("rotd50_psa_").removesuffix("s")) for name in columns]
    peaks, ratios = ["rotd50_pga", "rotd50_pgv"], []
    names = [*columns, *peaks, "epicentral_distance_km"]
    for results in gapspec.reconstruct(folder, channels=["HN?"], periods_s=periods_s).recordings:
        row = rows.pop(results.recording.instrument)
        found = [*results.rotd["rotd50"].band.median[0], *(results.rotd[name].band.median for name in peaks)]
        found.append(results.recording.epicentral_distance_km)
        ratios.append(np.divide(found, [float(row[name]) for name in names]))
    yield Check("Accelerometers not found", "0", str(len(rows)), not rows)
    for name, column in zip(names, np.transpose(ratios), strict=True):
        yield close(f"{name} over gmprocess's, the worst of 11", 1, column[np.abs(column - 1).argmax()])


def _clipped_beside_an_accelerometer(files: list[Path]) -> Iterator[Check]:
    results = by_code(gapspec.reconstruct(files, periods_s=BRIB_PERIODS_S))

    def bands(result: gapspec.Result) -> np.ndarray:
        """(quantity, low median high)"""
        measures = [tuple(result.measures[name].band) for name in ("pga", "pgv", "arias")]
        return np.vstack([measures, np.array(tuple(result.response.band))[:, 0].T])

    first, second = results["HNN"], results["HNE"]
    azimuths_rad = np.radians([first.record.sensor.azimuth_deg, second.record.sensor.azimuth_deg])
    for name, shares, right in (("north", np.cos(azimuths_rad), BRIB_NORTH), ("east", np.sin(azimuths_rad), BRIB_EAST)):
        rotated = first.of_complete(shares @ np.stack([first.draw(0), second.draw(0)]))
        for quantity, value, (_, median, _) in zip(BRIB_QUANTITIES, right, bands(rotated), strict=True):
            yield close(f"BK.BRIB accelerometer, {name}, {quantity}", value, median)
    north = bands(results["HHN"])
    for quantity, value, (low, _, high) in zip(BRIB_QUANTITIES, BRIB_NORTH, north, strict=True):
        yield Check(
            f"BK.BRIB HHN {quantity} interval", f"holds {value:g}", f"{low:.3g} to {high:.3g}", low <= value <= high
        )
    low, _, high = north[0]
    yield Check("BK.BRIB HHN PGA interval", "inside 0.2 to 2", f"{low:.3g} to {high:.3g}", low >= 0.2 and high <= 2)
    yield unreliable(results["BHN"])


def saturation(stations: Path) -> Iterator[Check]:
    """Every download is read whole, and then each saturated channel with less of the evidence."""
    found, sound = Counter[str](), []
    for folder in sorted({path.parent for path in stations.rglob("*.mseed")}):
        for record in gapspec.read(folder):
            if SATURATED.fullmatch(name := record.component):
                choices = {"with its station": None, "with its instrument": [f"{name[:-1]}?"], "alone": [name]}
                for label, channels in choices.items():
                    (chosen,) = (each for each in gapspec.read(folder, channels=channels) if each.component == name)
                    found[label] += bool(chosen.faults or chosen.clipped.any())
            elif name != "UW.SP2..BHE":
                sound.append(not record.faults and not record.lost.any())
    for label, count in found.items():
        yield Check(f"Saturated channels found {label}", str(SATURATED_COUNT), str(count), count == SATURATED_COUNT)
    yield Check("Sound channels that lose nothing", str(len(sound)), str(sum(sound)), all(sound))


FOLDERS = {
    "NN.SBT": short_period,
    "BK.VALB": vertical_first,
    "NGNH31": borehole,
    "UW.SP2": side_by_side,
    "hawaii": saturated,
    "pleasant-hill": event,
    ".": saturation,
}

if __name__ == "__main__":
    stations, *chosen = sys.argv[1:]
    print("| Check | Right | Found | Met |\n|---|---|---|---|")
    met = []
    for name in chosen or FOLDERS:
        for check in FOLDERS[name](Path(stations, name)):
            print(f"| {check.what} | {check.right} | {check.found} | {'yes' if check.met else 'NO'} |", flush=True)
            met.append(check.met)
    print(f"\n{sum(met)} of {len(met)} met")
    sys.exit(not all(met))
