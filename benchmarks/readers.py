"""The readers, on real files.

    python benchmarks/readers.py FORMATS

FORMATS holds providers' files and expected.csv.
"""

import argparse
import csv
import re
from importlib.resources import files
from pathlib import Path

import numpy as np

from lightning_app import InputError, read, reconstruct
from lightning_app.glue.commands.inspect import describe

G = 9.80665
OBSPY_FORMATS = Path(str(files("obspy") / "io"))
# Of files that expected.csv does not list. Each has its step and count (None if it is resampled), its units, and each
# component's peak as the header or the provider writes it, which is then multiplied by the last number.
OTHER_FORMATS = {
    "cwb/2-ELD.dat": (0.02, 6000, "m/s2", {"U": "2.213", "N": "4.307", "E": "3.529"}, 0.01),
    "cwb/2-EDH.dat": (0.02, 6000, "m/s2", {"U": "1.615", "N": "3.888", "E": "4.486"}, 0.01),
    "afad/*4304.txt": (0.01, 37671, "m/s2", {"N-S": "1.218825", "E-W": "1.207812", "U-D": "0.645862"}, 0.01),
    "geonet/*.V1A": (0.005, 17600, "m/s2", {"S65E": "4.0", "N25E": "2.7", "Up": "11.0"}, 0.001),
    "cosmos/Cosmos12*.v1": (0.01, 7000, "m/s2", {"340 deg": "161.962"}, 0.01),
    "cosmos/NP8040*.V0c": (0.005, 42000, "m/s2", {"HNE": "1033406"}, 0.298024e-6 / 1.2553 * G),
    "csmip/CE89146.V1": (0.005, 13200, "m/s2", {"360 Deg": "0.079", "Up": "0.021", "90 Deg": "0.045"}, G),
    "csmip/*HESPERIA.RAW": (0.005, 12001, "m/s2", {"90 DEG": "0.058", "UP": "0.042", "180 DEG": "0.091"}, G),
    "renadic/*.v1": (0.01, 3500, "m/s2", {"EW": "0.051", "NS": "0.084", "V": "0.035"}, G),
    "bhrc/5526-1.V1": (0.005, 9472, "m/s2", {"L1": "0.05915"}, G / 10),
    "usc/017m30bt.s0a": (0.02, 1887, "m/s2", {"N08W": "242.395"}, 0.01),
    "usc/017m30lw.e0b": (None, None, "m/s2", {"UP": ""}, G / 10),
    "usc/274o42pv.s0a": (0.02, 573, "m/s2", {"S58W": "6.869"}, 0.01),
    "smc/891018*.smc": (None, None, "m/s2", {"65": "80.2"}, 0.01),
    "asa/ACAC8903.101": (0.01, 2455, "m/s2", {"V": "5.28", "N90E": "11.90", "N00E": "7.98"}, 0.01),
    "sac/ut.*.sac": (0.01, 180001, "counts", {".UT_STN11..E": "7120"}, 1),
    "saf/*.saf": (0.02, 45000, "counts", {"V": "70721", "N": "96064", "E": "74292"}, 1),
    "asdf/workspace.h5": (0.01, 45000, "m/s2", {f"CE.79435.10.HN{axis}": "" for axis in "ENZ"}, 1),
    "miniseed3/*.mseed3": (1, 4200, "counts", {f"IU.COLA.00.LH{axis}": "" for axis in "12Z"}, 1),
    "seg2/tests/data/*.3c.cont.0.seg2.gz": (0.001, 2000, "counts", {"1": "48", "2": "32", "3": "36"}, 1),  # ObsPy's own
    "loggers/TOA5*": (0.05, 2000, "m/s", {"Ux": "", "Uy": "", "Uz": ""}, 1),
    "loggers/46097_*": (600, 510, "m/s", {"WSPD": ""}, 1),  # 500 rows, and 10 that are absent
    "loggers/46097h*": (600, 500, "m/s", {"WSPD": ""}, 1),
    "loggers/*.mat": (0.005, 23800, "unknown", {"x": "332.216"}, 1),
}
# Each file's start, and its event's origin time. GeoNet's header puts its peak at 43.68 s after 21:15:17, and RENADIC's
# at 3.91 s after 23:10:03: those are samples 2,434 and 1,391.
TIMES = {
    "geonet/*.V2A": ("2018-02-12 21:15:12", "2018-02-12 21:15:54"),
    "renadic/*.v1": ("2009-11-12 23:09:53", None),
    "asdf/workspace.h5": ("2021-12-20 20:13:10", "2021-12-20 20:13:40"),
}


def options_for(path: Path, row: dict[str, str]) -> dict[str, object]:
    """The units or the inventory that a file needs."""
    if assumed := re.match(r"not stated \(([^ ;]+)", row["units_in_file"]):
        return {"units": assumed[1]}
    inventory = path.with_name(".".join(path.name.split(".")[:2]) + ".xml")
    return {"inventory": inventory} if inventory.exists() else {}


def check_expected(folder: Path) -> None:
    """Print how the files compare with expected.csv."""
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    exact, refused, peak_errors = [], [], []
    for row in rows:
        path = folder / row["file"]
        if not row["samples"]:
            try:
                read(path)
                refused.append(False)
            except InputError:
                refused.append(True)
            continue
        records = read(path, **options_for(path, row))
        (record,) = [record for record in records if len(records) == 1 or record.component == row["component"]]
        found = describe(record, path)
        exact.append(all(found[key] == float(row[key]) for key in ("dt_s", "samples", "uncovered_samples")))
        if row["pga_m_s2"]:
            peak_errors.append(abs(found["pga_m_s2"] / float(row["pga_m_s2"]) - 1))
    print(f"| Step, count and uncovered samples exact | {sum(exact)} of {len(exact)} channels |")
    print(f"| Largest error of the peak | {max(peak_errors):.4%} |")
    print(f"| Spectra and StationXML refused as records | {sum(refused)} of {len(refused)} files |")


def check_other_formats(folder: Path) -> None:
    """Print how many files give what their headers state, and can be completed once a gap is put in them."""
    right, completed = [], []
    for pattern, (dt_s, samples, units, peaks, scale) in OTHER_FORMATS.items():
        (path,) = [*folder.glob(pattern), *OBSPY_FORMATS.glob(pattern)]
        records = read(path, channels=list(peaks))
        agrees = [record.component for record in records] == list(peaks)
        for record, peak in zip(records, peaks.values(), strict=False):
            agrees &= record.units == units and (dt_s is None or (record.dt_s, record.values.size) == (dt_s, samples))
            found = np.nanmax(np.abs(record.values + record.metadata.get("offset_removed", 0))) / scale
            agrees &= not peak or f"{found:.{len(peak.partition('.')[2])}f}" == peak
        right.append(agrees)
        first = records[0]
        gap_s = np.array([200, 220]) * first.dt_s
        (result,) = reconstruct(path, channels=[first.component], end=2000 * first.dt_s, missing=[gap_s], draws=4)
        completed.append(result.record.missing[200:220].all() and np.isfinite(result.draw(0)).all())
    print(
        f"| Step, count, names, units and peaks as stated, in the other formats | {sum(right)} of {len(right)} files |"
    )
    print(f"| Of those, completed with a gap put in | {sum(completed)} of {len(completed)} files |")


def check_times(folder: Path) -> None:
    right = []
    for pattern, stated in TIMES.items():
        record = read(*folder.glob(pattern))[0]
        right.append(
            stated == tuple(time and f"{time:%F %T}" for time in (record.start_time, record.event.origin_time))
        )
    print(f"| Start and origin times as stated | {sum(right)} of {len(right)} files |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", type=Path)
    folder = parser.parse_args().formats
    print("| Check | Result |\n|---|---|")
    check_expected(folder)
    check_other_formats(folder)
    check_times(folder)


if __name__ == "__main__":
    main()
