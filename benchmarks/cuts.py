"""Real records cut at random times: whether they get values, and whether the intervals hold the whole record's.

python benchmarks/cuts.py FOLDER [FOLDER ...]

Each FOLDER holds one event's raw records, with StationXML and QuakeML. Every complete, sound instrument loses its start
or its end, at times from before the P wave to past 99.9% of its energy. Where nothing that matters is lost an interval
has no width, yet detrending and filtering a shorter record changes the last digits. So a second count allows 0.1%,
which is less than the three digits of a verdict show.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import lightning_app as gapspec
from lightning_app.records.orientation import vertical

PERIODS_S = (0.1, 0.3, 1.0, 3.0)
SLACK = 0.001


def intervals(results: gapspec.Results) -> dict[str, np.ndarray]:
    """The usable (low, median, high) of RotD50 and the vertical: PGA, and PSA at each period."""
    estimates = {}
    if all(result.record.seismic for result in results):
        upright = results[vertical(results.recording.channels)]
        estimates = {"RotD50": (results.rotd["rotd50_pga"], results.rotd["rotd50"])}
        estimates["vertical"] = upright.measures["pga"], upright.response
    found = {}
    for name, (pga, psa) in estimates.items():
        found |= {f"{name} PGA": np.array(pga.band)} if pga.usable else {}
        for column in np.flatnonzero(psa.usable):
            found[f"{name} PSA {PERIODS_S[column]}"] = np.array(psa.band)[:, 0, column]
    return found


def cut_rows(whole: gapspec.Results, cuts: int, draws: int, rng: np.random.Generator) -> list[dict]:
    recording, truths, rows = whole.recording, intervals(whole), []
    size = min(record.values.size for record in recording)
    energy = np.cumsum(sum(result.acceleration(result.record.values)[:size] ** 2 for result in whole))
    energy /= energy[-1]
    first, last = recording.channels[0].window.start, np.searchsorted(energy, 0.999)
    for number in range(cuts):
        side = "start" if number % 2 else "end"
        # Half of the starts fall before the peak, where the answer is least plain.
        latest = np.searchsorted(energy, 0.5) if number % 4 == 1 else last + (last - first) // 4
        place = int(rng.integers(max(first, 2), min(latest, size - 2)))
        part = (place, size) if side == "start" else (0, place)
        channels = tuple(record.part(*part) for record in recording)
        found = intervals(gapspec.reconstruct(replace(recording, channels=channels), draws=draws, periods_s=PERIODS_S))
        row = {"instrument": recording.instrument, "side": side, "cut": number}
        row["kept"] = 1 - energy[place] if side == "start" else energy[place]
        rows.append({**row, "measure": "any", "given": "RotD50 PGA" in found})
        for name in found.keys() & truths.keys():
            (low, median, high), truth = found[name], truths[name][1]
            held = {"held": low <= truth <= high, "nearly": low / (1 + SLACK) <= truth <= high * (1 + SLACK)}
            rows.append({**row, "measure": name, **held, "error": median / truth - 1, "width": high / low - 1})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--cuts", type=int, default=12, help="for each instrument")
    parser.add_argument("--draws", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--csv", type=Path, help="keep every value here")
    options = parser.parse_args()
    rng, rows = np.random.default_rng(options.seed), []
    for folder in options.folders:
        for whole in gapspec.reconstruct(folder, draws=1, periods_s=PERIODS_S).recordings:
            if len(whole) == 3 and all(each.record.window and not each.record.lost.any() for each in whole):
                rows += cut_rows(whole, options.cuts, options.draws, rng) if intervals(whole) else []
    table = pd.DataFrame(rows)
    if options.csv:
        table.to_csv(options.csv)
    cuts, values = table[table["measure"] == "any"], table[table["measure"] != "any"]
    nearly_whole = cuts[cuts["kept"] >= 0.99]
    print(f"{len(cuts)} cuts of {table['instrument'].nunique()} instruments; {cuts['given'].mean():.0%} get values")
    print(f"Of the {len(nearly_whole)} that keep 99% of the energy, {nearly_whole['given'].mean():.1%} get values")
    for kind in ("PGA", "PSA"):
        some = values[values["measure"].str.contains(kind)]
        print(f"{kind}: {some['held'].mean():.1%} of {len(some)} held; {some['nearly'].mean():.1%} within {SLACK:.1%}")


if __name__ == "__main__":
    main()
