"""The search for damage, on real records.

    python benchmarks/damage.py FORMATS RECORDS STATIONS

FORMATS holds providers' files and expected.csv, with the damaged ones under incomplete/.
RECORDS holds complete records; those in quake/, stations/ and other/ are damaged here.
STATIONS holds a folder of raw downloads for each event.
"""

import argparse
import csv
import time
import tracemalloc
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import signal

from lightning_app import InputError, Record, read
from lightning_app.numerics.damage import Origin, find_damage
from lightning_app.records import Floats, Mask


def read_all(folders: list[Path]) -> list[Record]:
    records = []
    with warnings.catch_warnings(action="ignore"):  # of spectra and other files that are no records
        for folder in folders:
            with suppress(InputError):
                records += read(folder)
    return records


def stored(*folders: Path) -> list[Floats]:
    """Every channel, not yet searched."""
    return [record.values for folder in folders for record in read(folder, detect=False)]


def lost(values: Floats) -> Mask:
    damage = find_damage(values, origin=Origin(dt_s=0.01))
    return np.isnan(damage.values) | damage.clipped


def show_as_published(records: list[Record], complete: list[Floats]) -> None:
    print("| Channel | Missing | Clipped | Faults |\n|---|---|---|---|")
    damaged = [record for record in records if record.lost.any() or record.faults]
    for record in damaged:
        counts = f"{record.missing.sum():,} | {record.clipped.sum():,}"
        print(f"| {record.name[:12]} {record.component} | {counts} | {' '.join(record.faults)} |")
    print(f"\nThe other {len(records) - len(damaged)} channels in files are called complete.")
    alarms = [lost(values).any() for values in complete]
    print(f"Of {len(alarms)} complete channels in RECORDS, {sum(alarms)} are called damaged.")


def damaged(values: Floats, rng: np.random.Generator) -> Iterator[tuple[str, Floats, Mask]]:
    """Each kind of damage: its name, the damaged values, and where they are damaged."""
    centred, places = values - values.mean(), np.arange(values.size)
    rail = np.abs(centred).max() / 2
    clipped, flat = np.abs(centred) >= rail, np.clip(centred, -rail, rail)
    yield "Clipped at half the peak", flat, clipped
    wavering = clipped * rng.uniform(-1, 1, flat.size) * rail / 500
    yield "The same, with noise of 0.2% on the plateaus", flat + wavering, clipped

    energy = np.cumsum(centred**2)
    strong = np.searchsorted(energy, np.array([0.05, 0.95]) * energy[-1])
    for where, (start, stop) in {"anywhere": (1, values.size - 1), "in the strong phase": strong}.items():
        gaps = np.zeros(values.size, bool)
        edges = np.linspace(start, stop, 6).astype(int)
        width = max(10, (stop - start) // 25)
        for first in edges[:-1] + rng.integers(1, max(2, edges[1] - edges[0] - width), 5):
            gaps[first : first + width] = True
        yield f"Five zero-filled gaps {where}", np.where(gaps, 0, values), gaps
    yield "The same gaps, filled with the mean", np.where(gaps, values.mean(), values), gaps
    yield "The same gaps, filled with straight lines", np.interp(places, places[~gaps], values[~gaps]), gaps

    drifting = centred + rail * np.linspace(-0.4, 0.4, values.size)
    yield "Drifting, clipped, then detrended", signal.detrend(drifting.clip(-rail, rail)), np.abs(drifting) >= rail
    start = rng.integers(values.size - 10)
    burst = (places >= start) & (places < start + rng.integers(1, 11))
    garbage = rng.uniform(10, 50, values.size) * rng.choice([-2, 2], values.size) * rail
    yield "1 to 10 samples of garbage, 10 to 50 times the peak", values + burst * garbage, burst
    quiet = np.r_[rng.normal(0, rail / 500, 1000), centred]
    burst = np.isin(np.arange(quiet.size), np.arange(500, 508))
    quiet[burst] += rail * np.r_[rng.uniform(0.1, 0.7), rng.uniform(0.5, 1, 6), rng.uniform(0.1, 0.7)]
    yield "8 samples of garbage in the quiet, under half the peak, with ends part of the way up", quiet, burst
    counts = np.round(centred / rail * 2500) + 50_000
    yield "Counts with an offset, padded with zeros", np.pad(counts, 500), np.pad(counts, 500) == 0


def show_detection(complete: list[Floats]) -> None:
    tallies = defaultdict(list)
    for values in complete:
        for kind, spoilt, truth in damaged(values, np.random.default_rng(0)):
            found = lost(spoilt)
            tallies[kind].append(((found & truth).sum(), truth.sum(), (found & ~truth).sum()))
    print("\n| Damage | Samples found | Records with 99% found | Good samples taken |\n|---|---|---|---|")
    for kind, rows in tallies.items():
        found, total, extra = np.array(rows).T
        whole = f"{(found >= 0.99 * total).sum()} of {len(rows)}"
        print(f"| {kind} | {found.sum() / total.sum():.2%} | {whole} | {extra.sum():,} |")


def rounded(values: Floats, steps: int) -> Floats:
    centred = values - values.mean()
    return np.round(centred / np.abs(centred).max() * steps)


def with_dead_band(values: Floats) -> Floats:
    centred = values - values.mean()
    return np.where(np.abs(centred) < 0.02 * np.abs(centred).max(), 0, centred)


HARMLESS: dict[str, Callable[[Floats], Floats]] = {
    "Rounded to 10 steps up to the peak": lambda values: rounded(values, 10),
    "Rounded to 500 steps": lambda values: rounded(values, 500),
    "Every third sample held for three": lambda values: np.repeat(values[::3], 3),
    "Centred and padded with zeros": lambda values: np.pad(values - values.mean(), 500),
    "Detrended": signal.detrend,
    "Rounded to 100 steps, then detrended": lambda values: signal.detrend(rounded(values, 100)),
    "All under 2% of the peak stored as 0": with_dead_band,
}


def show_alarms(complete: list[Floats]) -> None:
    print("\n| Complete records, changed harmlessly | Called damaged | Most samples taken |\n|---|---|---|")
    for name, change in HARMLESS.items():
        taken = [lost(change(values)).sum() for values in complete]
        print(f"| {name} | {np.count_nonzero(taken)} of {len(taken)} | {max(taken):,} |")


def fault_or_loss(values: Floats, dt_s: float = 0.02) -> bool:
    damage = find_damage(values, origin=Origin(dt_s, "acceleration", raw=True))
    return bool(damage.fault or np.isnan(damage.values).any() or damage.clipped.any())


FILTERS: dict[str, Callable[[Floats], Floats]] = {
    "Decimated by 2.5": lambda values: signal.resample_poly(values, 2, 5),
    "Decimated by 5": lambda values: signal.resample_poly(values, 1, 5),
    "Low-passed at 0.4 of Nyquist": lambda values: signal.sosfilt(signal.butter(6, 0.4, output="sos"), values),
}


def show_filtered(records: list[Record]) -> None:
    motions, shares = [record.values - record.values.mean() for record in records], (1, 0.5, 0.2, 0.1, 0.05)
    print(f"\n| Of {len(motions)} accelerograms, called damaged | Not clipped |", end=" ")
    print(*(f"Clipped at {share:.0%} |" for share in shares[1:]), "\n" + "|---" * (1 + len(shares)) + "|")
    for name, change in FILTERS.items():
        levels = np.outer(shares, [np.abs(values).max() for values in motions])
        counts = [
            sum(fault_or_loss(change(x.clip(-y, y))) for x, y in zip(motions, row, strict=True)) for row in levels
        ]
        print(f"| {name} |", *(f"{count} |" for count in counts))
    rng, taken = np.random.default_rng(0), 0
    for values, record in zip(motions, records, strict=True):
        slow = np.pad(signal.resample_poly(values, 1, round(1 / record.dt_s)), 100)
        taken += fault_or_loss(slow + 1e-3 * np.abs(slow).max() * rng.normal(size=slow.size), 1.0)
    print(f"\nAt one sample a second, with faint noise round them, {taken} are called damaged.")


def show_speed() -> None:
    noise = signal.lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=8_640_000))
    print("\n| A day at 100 Hz | CPU seconds | Memory, MB |\n|---|---|---|")
    for name, values in {"Floats": noise, "Quiet counts": np.round(noise / 2), "Clipped": noise.clip(-9, 9)}.items():
        tracemalloc.start()
        began = time.process_time()
        find_damage(values)
        print(f"| {name} | {time.process_time() - began:.1f} | {tracemalloc.get_traced_memory()[1] / 1e6:.0f} |")
        tracemalloc.stop()


def providers_channels(formats: Path) -> Iterator[Floats]:
    with (formats / "expected.csv").open(encoding="utf-8") as file:
        names = {row["file"] for row in csv.DictReader(file) if row["samples"] and "incomplete/" not in row["file"]}
    for name in sorted(names):
        yield from (record.values for record in read(formats / name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("formats", "records", "stations"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", choices=["published", "rates", "speed"])
    given = parser.parse_args()
    if given.only in (None, "published"):
        folders = [path for top in (given.formats, given.stations) for path in sorted(top.iterdir()) if path.is_dir()]
        show_as_published(read_all(folders), stored(*filter(Path.is_dir, sorted(given.records.iterdir()))))
    if given.only in (None, "rates"):
        complete = [*providers_channels(given.formats), *stored(given.records / "other", given.records / "quake")]
        show_detection(complete)
        show_alarms(complete)
        show_filtered(read([given.records / name for name in ("quake", "stations")]))
    if given.only in (None, "speed"):
        show_speed()


if __name__ == "__main__":
    main()
