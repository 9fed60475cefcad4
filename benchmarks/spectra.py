"""Response spectra beside the providers' own, the evolutionary PSD's energy, and generated motions beside their source.

python benchmarks/spectra.py FORMATS QUAKES
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.constants import inch

import lightning_app as gapspec
from lightning_app.analysis.generation import generate
from lightning_app.numerics.simulators import represent

PERIODS_S = np.geomspace(0.1, 10, 41)
MOTIONS = 100


def published(folder: Path) -> Iterator[tuple[str, gapspec.Record, np.ndarray, np.ndarray]]:
    """Each record with its provider's periods and 5%-damped pseudo-acceleration in m/s²."""
    table = np.loadtxt(folder / "itaca/16882_H1.rs", skiprows=1)
    yield "ITACA 16882", gapspec.read(folder / "itaca/16882_H1.cor.acc")[0], table[:, 0], table[:, 2]
    lines = (folder / "csmip/CE89146.V3").read_text().splitlines()
    starts = [row for row, line in enumerate(lines) if line.startswith("Damping =")]
    for record, start in zip(gapspec.read(folder / "csmip/CE89146.V2"), starts, strict=True):
        # Blocks of 13 lines: the periods, the Fourier amplitudes after a title, and Sd in inches after another.
        period_s, sd = (
            np.array(" ".join(lines[row : row + 13]).split()[:78], float) for row in (start - 27, start + 1)
        )
        yield "CSMIP 89146", record, period_s, sd * inch * (2 * np.pi / period_s) ** 2


def providers(folder: Path) -> None:
    print("| Provider's spectrum | Periods | Mean difference | Largest |\n|---|---|---|---|")
    for name, record, period_s, theirs in published(folder):
        kept = (period_s >= 0.1) & (period_s <= 4)
        difference = np.abs(gapspec.response_spectrum(record.values, record.dt_s, period_s[kept]) / theirs[kept] - 1)
        print(f"| {name}, {record.component} | {kept.sum()} | {difference.mean():.2%} | {difference.max():.2%} |")


def motions(folder: Path) -> None:
    rows: dict[str, list[float]] = {}
    for record in gapspec.read(folder):
        values, dt_s = record.values - record.values.mean(), record.dt_s
        peak, half = int(np.abs(values).argmax()), round(30 / dt_s)
        values = values[max(0, peak - half) :][: 2 * half]
        result = gapspec.reconstruct(values, dt_s=dt_s, units="m/s2", draws=1)
        values, spectrum = result.acceleration(values), result.epsd.spectrum
        energy = np.trapezoid(np.trapezoid(spectrum.density, spectrum.time_s), spectrum.frequency_hz)
        row = {"Evolutionary PSD: energy ratio": energy / (values @ values * dt_s)}
        plain = represent(spectrum, values.size, dt_s, np.random.default_rng(0).spawn(MOTIONS))
        source = gapspec.response_spectrum(values, dt_s, PERIODS_S)
        for name, drawn in [("Uncorrected", plain), ("Generated", generate(result, MOTIONS))]:
            ratio = np.median(gapspec.response_spectrum(drawn, dt_s, PERIODS_S), axis=0) / source
            row |= {
                f"{name}: energy ratio": np.mean(drawn**2) / np.mean(values**2),
                f"{name}: mean misfit of median PSA, 0.1 to 4 s": np.abs(ratio[PERIODS_S <= 4] - 1).mean(),
                **{
                    f"{name}: PSA ratio, {low} to {high} s": ratio[(low <= PERIODS_S) & (high >= PERIODS_S)].mean()
                    for low, high in [(0.1, 1), (1, 4), (4, 10)]
                },
            }
        for name, value in row.items():
            rows.setdefault(name, []).append(value)
    print("| Over the records | Mean | Least | Greatest |\n|---|---|---|---|")
    for name, found in rows.items():
        print(f"| {name} | {np.mean(found):.3f} | {min(found):.3f} | {max(found):.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", type=Path, help="holds itaca/16882_H1.* and csmip/CE89146.*")
    parser.add_argument("quakes", type=Path, help="a folder of complete accelerograms")
    options = parser.parse_args()
    providers(options.formats)
    print()
    motions(options.quakes)
