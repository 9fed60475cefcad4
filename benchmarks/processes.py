"""Sea states beside MHKiT's, and the PSD of a day of ambient noise beside ObsPy's.

python benchmarks/processes.py noise
python benchmarks/processes.py waves FILE [FILE ...] --python PYTHON    an interpreter that has mhkit[wave]
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
import obspy
from obspy.signal import PPSD
from scipy import signal

import lightning_app as gapspec
from lightning_app.numerics.patterns import lose

NAMES = ("hm0", "tp", "tz")
LOST_SHARE = 0.07
OBSPY_DATA = Path(obspy.__file__).parent / "signal/tests/data"
PERIODS_S = np.geomspace(3, 300, 14)
SHORTEST_PPSD_S = 3.6  # whose octave ends below the recorder's filter
# From the samples on, over gapspec's band and then over all frequencies. Its spectrum is that of scipy's Welch.
MHKIT = """
import json, sys
import numpy as np, pandas as pd
from mhkit.wave import resource
values, dt_s, segment, (low_hz, high_hz) = json.load(sys.stdin)
spectrum = resource.elevation_spectrum(pd.Series(values, np.arange(len(values)) * dt_s, name="eta"), 1 / dt_s, segment)
measures = resource.significant_wave_height, resource.peak_period, resource.average_zero_crossing_period
parts = spectrum.loc[low_hz:high_hz], spectrum
print(json.dumps([[float(np.ravel(measure(part))[0]) for measure in measures] for part in parts]))
"""


def waves(files: list[Path], python: str) -> None:
    print("| Record | Band (Hz) | Measure | gapspec | MHKiT | Difference | With 7% lost | MHKiT, with no band |")
    print("|---|---|---|---|---|---|---|---|")
    for record in (gapspec.read(path)[0] for path in files):
        about = {"dt_s": record.dt_s, "units": "m", "measures": "waves"}
        result = gapspec.reconstruct(record.values, **about)
        lost = lose(record.values.size, "gaps", LOST_SHARE, np.random.default_rng(0))
        damaged = gapspec.reconstruct(np.where(lost, np.nan, record.values), draws=100, **about).measures
        settings = result.evaluation.settings
        task = json.dumps(
            [record.values.tolist(), record.dt_s, round(settings.segment_s / record.dt_s), settings.wave_band_hz]
        )
        answer = subprocess.run([python, "-c", MHKIT], input=task, capture_output=True, text=True, check=True).stdout
        band = "{:g} to {:g}".format(*settings.wave_band_hz)
        for name, theirs, whole in zip(NAMES, *json.loads(answer), strict=True):
            ours, (low, _, high) = result.measures[name].band.median, damaged[name].band
            figures = f"{ours:.3f} | {theirs:.3f} | {ours / theirs - 1:+.1%} | {low:.3f} to {high:.3f} | {whole:.3f}"
            print(f"| {record.name} | {band} | {name} | {figures} |")


def in_octaves(frequency_hz: np.ndarray, values: np.ndarray, periods_s: np.ndarray) -> np.ndarray:
    cycles = np.outer(periods_s, frequency_hz)
    inside = (cycles >= 2**-0.5) & (cycles <= 2**0.5) & (frequency_hz <= 0.4)
    return np.array([values[row].mean() for row in inside])


def noise() -> None:
    """IU.ANMO's day at 1 Hz, which ObsPy installs, in octaves from 3 to 300 s."""
    stream, inventory = obspy.read(OBSPY_DATA / "IUANMO.seed"), obspy.read_inventory(OBSPY_DATA / "IUANMO.xml")
    corrected = stream[0].copy().remove_response(inventory, "VEL", None, (2e-4, 4e-4, 0.45, 0.5), taper_fraction=0.01)
    # With six hours its segments are as long as gapspec's. An hour is its default.
    ppsds = [PPSD(stream[0].stats, inventory, ppsd_length=3600 * hours) for hours in (6, 1)]
    for ppsd in ppsds:
        ppsd.add(stream)

    print("| Largest difference in dB | Welch after remove_response | PPSD of 6 hours | PPSD of 1 hour |")
    print("|---|---|---|---|")
    for gaps in (0, 1, 10, 200):
        damaged = stream.copy()
        if gaps:
            lost = lose(stream[0].stats.npts, "gaps", LOST_SHARE, np.random.default_rng(0), gaps)
            damaged[0].data = np.ma.masked_array(damaged[0].data, lost)
        psd = gapspec.reconstruct(damaged.split(), inventory=inventory, draws=40)[0].psd
        frequency_hz, ours = psd.axes["frequency_hz"][1:], psd.band.median[1:]
        theirs = signal.welch(corrected.data, nperseg=round(1 / frequency_hz[0]))[1][1:]
        ratios = in_octaves(frequency_hz, ours, PERIODS_S) / in_octaves(frequency_hz, theirs, PERIODS_S)
        differences_db = [10 * np.log10(ratios), *(from_ppsd_db(frequency_hz, ours, ppsd) for ppsd in ppsds)]
        cells = " | ".join(f"{np.abs(each).max():.2f}" for each in differences_db)
        print(f"| {f'7% lost in {gaps} gap(s)' if gaps else 'Complete'} | {cells} |")


def from_ppsd_db(frequency_hz: np.ndarray, density: np.ndarray, ppsd: PPSD) -> np.ndarray:
    """PPSD averages decibels of acceleration over each octave, so a burst in a few of its bins counts for less."""
    chosen = (ppsd.period_bin_centers >= SHORTEST_PPSD_S) & (ppsd.period_bin_centers <= PERIODS_S[-1])
    theirs_db = 10 * np.log10(np.mean(10 ** (np.array(ppsd.psd_values, float) / 10), axis=0))
    ours_db = 10 * np.log10(density * (2 * np.pi * frequency_hz) ** 2)
    return in_octaves(frequency_hz, ours_db, ppsd.period_bin_centers[chosen]) - theirs_db[chosen]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=["waves", "noise"])
    parser.add_argument("files", nargs="*", type=Path, help="complete records, whose first channel is an elevation")
    parser.add_argument("--python", default="python", help="an interpreter that has mhkit[wave]")
    options = parser.parse_args()
    waves(options.files, options.python) if options.case == "waves" else noise()
