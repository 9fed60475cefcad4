"""The readers and the damage search, on real files.

    python benchmarks/readers.py FORMATS RECORDS

FORMATS holds providers' files and expected.csv, with the damaged ones under incomplete/.
RECORDS holds complete records as .npz files with the keys x and dt, at any depth.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.signal import detrend

from lightning_app import InputError, read
from lightning_app.glue.commands.inspect import describe
from lightning_app.numerics.damage import find_damage


def options_for(path: Path, row: dict[str, str]) -> dict[str, object]:
    """The units or the inventory that a file needs."""
    if assumed := re.match(r"not stated \(([^ ;]+)", row["units_in_file"]):
        return {"units": assumed[1]}
    inventory = path.with_name(".".join(path.name.split(".")[:2]) + ".xml")
    return {"inventory": inventory} if inventory.exists() else {}


def check_expected(folder: Path) -> dict[str, np.ndarray]:
    """Print how the files compare with expected.csv, and return the samples of the complete ones."""
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    complete, exact, refused, alarms, peak_errors = {}, [], [], [], []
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
        if path.parent.name != "incomplete":
            complete[f"{path.name} {record.component}"] = record.values
            alarms.append(bool(record.lost.any() or record.findings))
    print(f"| Step, count and uncovered samples exact | {sum(exact)} of {len(exact)} channels |")
    print(f"| Largest error of the peak | {max(peak_errors):.4%} |")
    print(f"| Spectra and StationXML refused as records | {sum(refused)} of {len(refused)} files |")
    print(f"| Complete providers' channels called damaged | {sum(alarms)} of {len(alarms)} |")
    return complete


def lost(values: np.ndarray) -> np.ndarray:
    damage = find_damage(values)
    low, high = damage.rails or (-np.inf, np.inf)
    return ~((damage.values > low) & (damage.values < high))


def damaged(values: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each kind of damage: its name, the damaged values, and where they are damaged."""
    centred = values - values.mean()
    rail = np.abs(centred).max() / 2
    clipped = np.abs(centred) >= rail
    flat = np.clip(centred, -rail, rail)
    yield "Clipped at half the peak", flat, clipped
    yield (
        "The same, with noise of 0.2% on the plateaus",
        flat + clipped * rng.uniform(-1, 1, flat.size) * rail / 500,
        clipped,
    )
    energy = np.cumsum(centred**2)
    strong = np.searchsorted(energy, np.array([0.05, 0.95]) * energy[-1])
    for where, (start, stop) in {"anywhere": (1, values.size - 1), "in the strong phase": strong}.items():
        gaps = np.zeros(values.size, bool)
        edges = np.linspace(start, stop, 6).astype(int)
        width = max(10, (stop - start) // 25)
        for first in edges[:-1] + rng.integers(1, max(2, edges[1] - edges[0] - width), 5):
            gaps[first : first + width] = True
        yield f"Five zero-filled gaps {where}", np.where(gaps, 0, values), gaps
    time = np.arange(values.size)
    yield "The same gaps, filled with the mean", np.where(gaps, values.mean(), values), gaps
    yield "The same gaps, filled with straight lines", np.interp(time, time[~gaps], values[~gaps]), gaps


def check_detection(complete: dict[str, np.ndarray]) -> None:
    tallies: dict[str, list[tuple[int, int, int, str]]] = {}
    for name, values in complete.items():
        for kind, spoilt, truth in damaged(values, np.random.default_rng(0)):
            found = lost(spoilt)
            tallies.setdefault(kind, []).append(((found & truth).sum(), truth.sum(), (found & ~truth).sum(), name))
    print(
        "\n| Damage | Samples found | Records with 99% found | Worst record | Good samples taken |"
        "\n|---|---|---|---|---|"
    )
    for kind, rows in tallies.items():
        found, total, extra = np.array([row[:3] for row in rows]).T
        worst = (found / total).argmin()
        print(
            f"| {kind} | {found.sum() / total.sum():.2%} | {(found >= 0.99 * total).sum()} of {len(rows)} "
            f"| {found[worst] / total[worst]:.0%} ({rows[worst][3][:28]}) | {extra.sum():,} |"
        )


def check_alarms(complete: dict[str, np.ndarray]) -> None:
    def rounded(values: np.ndarray, steps: int) -> np.ndarray:
        centred = values - values.mean()
        return np.round(centred / np.abs(centred).max() * steps)

    changes = {
        "Rounded to 10 steps up to the peak": lambda values: rounded(values, 10),
        "Rounded to 500 steps": lambda values: rounded(values, 500),
        "Every third sample held for three": lambda values: np.repeat(values[::3], 3),
        "Padded with zeros": lambda values: np.pad(values, 500),
        "Detrended": detrend,
        "Rounded to 100 steps, then detrended": lambda values: detrend(rounded(values, 100)),
    }
    print("\n| Complete records, changed harmlessly | Called damaged | Most samples taken |\n|---|---|---|")
    for name, change in changes.items():
        taken = [lost(change(values)).sum() for values in complete.values()]
        print(f"| {name} | {np.count_nonzero(taken)} of {len(taken)} | {max(taken):,} |")


def show_incomplete(folder: Path) -> None:
    print("\n| Damaged channel | Uncovered | Missing | Clipped |\n|---|---|---|---|")
    for path in sorted(path for path in folder.iterdir() if path.suffix != ".xml"):
        for record in (record for record in read(path) if record.lost.any()):
            counts = (describe(record, path)[f"{kind}_samples"] for kind in ("uncovered", "missing", "clipped"))
            print(f"| {record.component} | {' | '.join(f'{count:,}' for count in counts)} |")


def time_inspect(folder: Path) -> None:
    print("\n| `gapspec inspect` on | CPU seconds |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        hour = Path(scratch, "hour.csv")
        time_s = np.arange(720_000) / 200
        np.savetxt(hour, np.c_[time_s, np.random.default_rng(0).normal(size=time_s.size)], "%.3f,%.6f")
        paths = {
            kind: max((folder / kind).iterdir(), key=lambda path: path.stat().st_size) for kind in ("csmip", "text")
        }
        paths |= {"incomplete": min((folder / "incomplete").glob("HV*.mseed")), "hour": hour}
        names = ("three channels of CSMIP V2", "a two-column table", "a clipped miniSEED", "a CSV of an hour at 200 Hz")
        for name, path in zip(names, paths.values(), strict=True):
            began = sum(os.times()[2:4])  # of child processes
            subprocess.run([sys.executable, "-m", "lightning_app", "inspect", path], check=True, capture_output=True)
            print(f"| {name} | {sum(os.times()[2:4]) - began:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", type=Path)
    parser.add_argument("records", type=Path)
    given = parser.parse_args()
    print("| Check | Result |\n|---|---|")
    complete = check_expected(given.formats)
    others = {path.stem: np.load(path)["x"].astype(float) for path in sorted(given.records.rglob("*.npz"))}
    print(f"| Other complete records called damaged | {sum(lost(x).any() for x in others.values())} of {len(others)} |")
    check_detection(complete | others)
    check_alarms(complete | others)
    show_incomplete(given.formats / "incomplete")
    time_inspect(given.formats)


if __name__ == "__main__":
    main()
