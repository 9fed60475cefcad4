"""What the commands that write results and motions share."""

import argparse
from pathlib import Path

from lightning_app.networks.checkpoints import SHIPPED
from lightning_app.records import InputError


def add_export_option(parser: argparse._ActionsContainer, default: str) -> None:
    from lightning_app.writing.exports import FORMATS

    # One word at a time, or it would swallow a file's name after it.
    text = f"write the draws as {', '.join(FORMATS)}; repeat it, or use commas, for several (default: {default})"
    parser.add_argument("--export", action="append", default=[], metavar="FORMAT", help=text)


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--jobs", type=int, metavar="N", help="processes at once (default: the cores, once the work proves long)")
    add("--scheduler", type=str, metavar="ADDRESS", help="work on this Dask cluster, which must share the disk")


def add_network_options(parser: argparse._ActionsContainer) -> None:
    add = parser.add_argument
    add("--method", default="default", metavar="NAME", help=f"{', '.join(SHIPPED)}, or a checkpoint's path")
    add("--network", dest="network_class", metavar="MODULE.CLASS", help="your own class, if the checkpoint holds one")
    add("--device", help="where the network runs: cpu (the default), cuda, cuda:N or mps")
    add("--apart", action="store_true", help="complete each channel on its own, without the other channels and sensors")


def check_out(out: Path) -> None:
    for path in (out, *out.parents):
        if path.is_file():
            raise InputError(f"--out needs a folder, and {path} is a file")
