"""The `gapspec` command. Each subcommand is imported only when called, because Lightning takes seconds to load."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import lightning_app
from lightning_app.glue.commands.flags import as_flag
from lightning_app.records import InputError, spelled
from lightning_app.writing.names import printable

# name: (module with `main(command, arguments) -> exit status`, summary)
COMMANDS = {
    "demo": ("demo", "damage a real accelerogram, reconstruct it and compare with the truth"),
    "inspect": ("inspect", "show each channel's format, rate, units, peak and damage"),
    "reconstruct": ("reconstruct", "complete damaged records; write spectra, measures and a report"),
    "generate": ("generate", "draw new motions from a result's evolutionary spectrum"),
    "check": ("check", "test the intervals on your own record"),
    "simulate": ("simulate", "write a set of physics-based simulations"),
    "fit": ("lightning", "train a model on simulations"),
    "validate": ("lightning", "score a model on the validation simulations"),
    "test": ("lightning", "score a model on the test simulations"),
    "predict": ("lightning", "reconstruct files through Lightning, on any number of devices"),
    "study": ("study", "compare models over a grid of windows and damage"),
}
# After each operation torch's threads spin for milliseconds, on the cores that the compiled loops' threads need next.
BRIEF_SPIN = {"GOMP_SPINCOUNT": "5000"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a subcommand and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Sweeping the libraries' objects as they load, and again at the end, would take most of a second.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
        os.environ.update(BRIEF_SPIN | os.environ)
    arguments = list(arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows it is cp1252, which has no ş and no δ
            stream.reconfigure(errors="backslashreplace")
    command = _parser().parse_args(arguments[:1]).command
    try:
        with spelled(as_flag):
            return import_module(f"{__name__}.{COMMANDS[command][0]}").main(command, arguments[1:])
    except (InputError, OSError) as error:
        print(f"gapspec {command}: {printable(' '.join(str(error).split()))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gapspec", description=lightning_app.__doc__, epilog="`gapspec COMMAND --help` lists a command's options."
    )
    parser.add_argument("--version", action="version", version=f"gapspec {lightning_app.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
