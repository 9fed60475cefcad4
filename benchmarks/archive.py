"""What one more station costs in a small download and in a large one, each station with its own StationXML.

python benchmarks/archive.py [--stations 40 400] [--seconds 60] [--inventory]

The stations are made up: three channels at 100 Hz, with the response of ObsPy's example station. The command is
`gapspec reconstruct --flatfile-only --jobs 1`, and its time for one station is taken off as the cost of starting.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import obspy
from obspy.core import event as quakeml

from command import GAPSPEC, noise, timed

DT_S = 0.01
START = obspy.UTCDateTime(2020, 1, 1)


def write_download(folder: Path, stations: int, seconds: float) -> None:
    rng, time_s = np.random.default_rng(0), np.arange(0, seconds, DT_S)
    rise = (time_s - 15).clip(0) / 5
    inventory = obspy.read_inventory().select(station="RJOB", time=START)
    (station,) = inventory[0]
    for name in ("waveforms", "stations"):
        (folder / name).mkdir(parents=True)
    for number in range(stations):
        station.code = f"S{number}"
        inventory.write(str(folder / f"stations/{station.code}.xml"), "STATIONXML")
        for channel in station:
            counts = 1e5 * noise(time_s.size, DT_S, rng) * (rise**2 * np.exp(2 - 2 * rise) + 1e-3)
            header = {"network": "BW", "station": station.code, "channel": channel.code, "starttime": START}
            trace = obspy.Trace(counts.astype(np.int32), {**header, "delta": DT_S})
            trace.write(str(folder / f"waveforms/{trace.id}.mseed"), "MSEED")
    origin = quakeml.Origin(time=START + 10, latitude=station.latitude + 0.2, longitude=station.longitude, depth=1e4)
    event = quakeml.Event(origins=[origin], magnitudes=[quakeml.Magnitude(mag=4.0)])
    quakeml.Catalog([event]).write(str(folder / "event.xml"), "QUAKEML")


def cpu_s(stations: int, options: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        write_download(Path(scratch, "in"), stations, options.seconds)
        inputs = (
            ["in/waveforms", "--inventory", "in/stations", "--event", "in/event.xml"] if options.inventory else ["in"]
        )
        return timed([*GAPSPEC, *inputs, "--out", "out", "--flatfile-only", "--jobs", "1"], Path(scratch)).cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stations", type=int, nargs=2, default=[40, 400])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--inventory", action="store_true", help="name the metadata, in place of having them found")
    options = parser.parse_args()
    starting_s = min(cpu_s(1, options) for _ in range(3))  # the first may have loops to compile
    costs_s = []
    for stations in options.stations:
        total_s = cpu_s(stations, options)
        costs_s.append((total_s - starting_s) / (stations - 1))
        print(
            f"{stations} stations: {total_s:.1f} CPU s, {1000 * costs_s[-1]:.0f} ms for each after the first",
            flush=True,
        )
    print(f"The cost of one changes by {costs_s[1] / costs_s[0] - 1:+.0%}")


if __name__ == "__main__":
    main()
