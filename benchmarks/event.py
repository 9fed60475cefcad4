"""An event from its download to its flatfile, beside gmprocess: CPU time, size, and how far RotD50 agrees.

python benchmarks/event.py FOLDER --gmrecords PATH

FOLDER holds miniSEED, StationXML and event.xml. PATH is gmprocess's command, from an environment of its own.
Its first run after an install compiles for a minute or two, so count the second.
"""

import argparse
import json
import re
import shutil
import tempfile
from pathlib import Path

import obspy
import pandas as pd

from command import GAPSPEC, megabytes, timed, warm_up
from lightning_app.records import G_M_S2

STEPS = ("assemble", "process_waveforms", "compute_station_metrics", "compute_waveform_metrics", "export_metric_tables")
CONFIG = "strec: {enabled: False}\nuser: {name: benchmark, email: benchmark@example.org}\n"
BANDS = {
    "PGA, PGV and 0.1 s": ["pga", "pgv", "psa_0.1s"],
    "0.2 to 3 s": [f"psa_{s}s" for s in (0.2, 0.3, 0.5, 1, 2, 3)],
}


def run_gmprocess(folder: Path, gmrecords: Path, scratch: Path) -> float:
    """CPU seconds."""
    (event,) = obspy.read_events(str(folder / "event.xml"))
    origin, magnitude = event.origins[0], event.magnitudes[0]
    name = str(event.resource_id).rpartition("/")[2]
    shutil.copytree(folder, scratch / "data" / name / "raw", ignore=shutil.ignore_patterns("event.xml"))
    place = {"latitude": origin.latitude, "longitude": origin.longitude, "depth_km": origin.depth / 1000}
    size = {"magnitude": magnitude.mag, "magnitude_type": magnitude.magnitude_type}
    (scratch / "data" / name / "event.json").write_text(
        json.dumps({"id": name, "time": str(origin.time)} | place | size)
    )
    (scratch / "conf").mkdir()
    (scratch / "conf" / "config.yml").write_text(CONFIG)
    command = [str(gmrecords.absolute()), "-q", "--datadir", "data", "--confdir", "conf"]
    return sum(timed([*command, step], scratch).cpu_s for step in STEPS)


def gmprocess_rotd50(scratch: Path) -> pd.DataFrame:
    """By instrument, in SI units. Its tables have per cent of g, and cm/s."""
    (path,) = scratch.glob("data/*metrics_rotd(percentile=50.0).csv")
    table, columns = pd.read_csv(path, index_col="StationID"), {}
    for name in table:
        if period := re.match(r"PSA\(T=([\d.]+), D=0.050", name):
            columns[f"psa_{float(period[1]):g}s"] = table[name] * G_M_S2 / 100
    return pd.DataFrame({"pga": table["PGA"] * G_M_S2 / 100, "pgv": table["PGV"] / 100, **columns})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gmrecords", type=Path, required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        theirs_s = run_gmprocess(options.folder, options.gmrecords, scratch)
        print(f"gmprocess: {theirs_s:.1f} CPU s", flush=True)
        warm_up()
        for out, flags in {"flatfile only": ["--flatfile-only"], "every output": []}.items():
            ours_s = timed([*GAPSPEC, str(options.folder.resolve()), "--out", out, *flags], scratch).cpu_s
            print(
                f"{out}: {ours_s:.1f} CPU s, {ours_s / theirs_s:.2f} of that; {megabytes(scratch / out):.1f} MB",
                flush=True,
            )
        ours = pd.read_csv(scratch / "flatfile only/flatfile.csv", index_col="instrument")
        theirs = gmprocess_rotd50(scratch)
    theirs = theirs[theirs.index.str.endswith("N")]
    for band, measures in BANDS.items():
        ratios = pd.DataFrame(
            {name: ours.loc[theirs.index, f"rotd50_{name}_median"] / theirs[name] for name in measures}
        )
        worst = (ratios - 1).abs().to_numpy().max()
        print(f"RotD50 of {len(theirs)} accelerometers, {band}: within {worst:.1%} of gmprocess's")


if __name__ == "__main__":
    main()
