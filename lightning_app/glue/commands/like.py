"""`gapspec fit --like FILE`: train for one record, by turning what it tells of itself into the simulator's settings."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from lightning_app.analysis.likeness import scenario_of, settings_like
from lightning_app.networks.checkpoints import SHIPPED
from lightning_app.reading import read
from lightning_app.reading.options import add_reading_options, reading_options
from lightning_app.records import InputError, option, recordings

HELP = (
    "--like FILE simulates that record's rate, magnitude, distance, site, band and noise. It takes the reading options "
    "of `gapspec reconstruct`, among them --magnitude, --distance and --vs30 for what the file lacks."
)
SIMULATIONS = 100
_OPTIONS = {"magnitude": "magnitude", "repi_km": "distance_km", "vs30_m_s": "vs30_m_s"}


def expanded(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The arguments with plain settings in place of --like, and the words that tell `reconstruct` the record."""
    parser = argparse.ArgumentParser("gapspec fit", add_help=False, allow_abbrev=False)
    parser.add_argument("--like", nargs="+", type=Path, metavar="FILE")
    given, others = parser.parse_known_args(arguments)
    if not given.like:
        return list(arguments), []
    add_reading_options(parser)
    options, rest = parser.parse_known_args(others)
    if any(word.startswith("--data.folder") for word in rest):
        raise InputError("--like trains on simulations and --data.folder on your records; leave out one of them")
    recording, *more = recordings(read(given.like, **reading_options(options)))
    if more:
        names = ", ".join(each.instrument or each.name for each in (recording, *more))
        raise InputError(f"--like takes one recording, not several ({names}); choose with {option('channels')}")

    settings = settings_like(recording)
    tell = partial(print, file=sys.stderr if any(word.startswith("--print_config") for word in rest) else sys.stdout)
    tell(f"Simulating {recording.name}:", *(f"{name} {value}" for name, value in settings.items()), sep="\n  ")
    if unknown := [option(_OPTIONS[name]) for name in _OPTIONS if name not in scenario_of(recording)]:
        tell(f"What the file does not say is drawn from a wide range. If you know it, give {', '.join(unknown)}.")
    plain = ["--data.simulator=Recorded", *(f"--data.simulator.{name}={value}" for name, value in settings.items())]

    # After the configs, and before the options that follow them, so that the user's own still win.
    places = [place for place, word in enumerate(rest) if word.partition("=")[0] in ("--config", "-c")]
    ends = [place + (1 if "=" in rest[place] else 2) for place in places]
    configs, at = [rest[end - 1].rpartition("=")[2] for end in ends if end <= len(rest)], max(ends, default=0)
    plain += _head_start(configs, rest)
    return [*rest[:at], *plain, *rest[at:]], [*map(str, given.like), *_without(others, rest)]


def reconstruct_command(record: Sequence[str], weights: Path, network_class: str | None) -> str:
    own = ["--network", network_class] if network_class else []
    return shlex.join(["gapspec", "reconstruct", *record, "--method", str(weights), *own, "--out", "results"])


def _head_start(configs: Sequence[str], words: Sequence[str]) -> list[str]:
    """A shipped network, left as it is, starts from its shipped weights, and so needs one short epoch."""
    shipped = [name for name in configs if name in SHIPPED]
    altered = any(name == "paper" or Path(name).is_file() for name in configs)
    if not shipped or altered or any(word.startswith(("--model", "--weights")) for word in words):
        return []
    fewer = [] if shipped[-1] == "default" else [f"--data.count={SIMULATIONS}", "--scoring.records=4"]
    return [f"--weights={shipped[-1]}", "--trainer.max_epochs=1", *fewer]


def _without(words: Sequence[str], some: Sequence[str]) -> list[str]:
    """`words` less `some`, which stand among them in the same order."""
    left, waiting = [], list(some)
    for word in words:
        if waiting and word == waiting[0]:
            del waiting[0]
        else:
            left.append(word)
    return left
