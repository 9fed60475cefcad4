"""How many good and bad records gapspec and gmprocess each put into a flatfile, with default settings.

python benchmarks/kept.py FOLDER [FOLDER ...] --gmrecords PATH

Each FOLDER holds one event's miniSEED, StationXML and event.xml. A record is kept if it gets RotD50's PGA.
"""

import argparse
import re
import tempfile
from pathlib import Path

import pandas as pd

from command import GAPSPEC, timed
from event import gmprocess_rotd50, run_gmprocess

# Model-labelled, from plots and from the sensors beside them. A clipped record that a neighbour can mend is neither.
BAD = re.compile(r"BK\.KCC\..*|BK\.TRAY\.00\..*|TA\.M04C\..*|CI\.(CCC|JRC2|MPM)\.\.BH|BK\.BRIB\.01\.BH")
MENDABLE = "BK.BRIB.01.HH"


def kept(folder: Path, gmrecords: Path) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run_gmprocess(folder, gmrecords, scratch)
        has_table = any(scratch.glob("data/*metrics_rotd*.csv"))
        theirs = gmprocess_rotd50(scratch).index.str.replace("--", "") if has_table else []
        timed([*GAPSPEC, str(folder.resolve()), "--out", "ours", "--flatfile-only"], scratch)
        ours = pd.read_csv(scratch / "ours/flatfile.csv", index_col="instrument")
    return pd.DataFrame({"gapspec": ours["rotd50_pga_median"].notna(), "gmprocess": ours.index.isin(theirs)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--gmrecords", type=Path, required=True)
    options = parser.parse_args()
    table = pd.concat(kept(folder, options.gmrecords) for folder in options.folders)
    table["label"] = [
        "mendable" if name == MENDABLE else "bad" if BAD.fullmatch(name) else "good" for name in table.index
    ]
    print(table.to_string(), "\n\n| Records | Of | Kept by gapspec | Kept by gmprocess |\n|---|---|---|---|")
    for label, rows in table.groupby("label"):
        print(f"| {label} | {len(rows)} | {rows['gapspec'].sum()} | {rows['gmprocess'].sum()} |")


if __name__ == "__main__":
    main()
