"""Command lines that take a YAML file and name classes in it."""

import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

import lightning_app
from lightning_app.numerics import simulators
from lightning_app.reading.options import Options
from lightning_app.records import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_READING = [field.name for field in fields(Options)]
SIMULATORS = [
    name
    for name in simulators.__all__
    if hasattr(getattr(simulators, name), "simulate") and name not in ("Simulator", "SpectralProcess")
]


def resolved(arguments: Sequence[str], configs: Path | None = CONFIG_DIR) -> list[str]:
    """Spell out the names of shipped configs and of supplied simulators, and put the working folder's in reach."""
    # By its full path too, since jsonargparse moves into a config's folder while it reads that config.
    sys.path += [folder for folder in ("", str(Path.cwd())) if folder not in sys.path]
    words = list(arguments)
    for place, word in enumerate(words):
        option, equals, value = word.partition("=")
        if option.startswith("--") and equals:
            words[place] = f"{option}={_in_full(option, value, configs)}"
        elif place:
            words[place] = _in_full(words[place - 1], word, configs)
    return words


def _in_full(option: str, value: str, configs: Path | None) -> str:
    if option.endswith(("simulator", "simulator.help")) and option.startswith("--") and value in SIMULATORS:
        return f"{simulators.__name__}.{value}"  # jsonargparse finds a Protocol's classes only by their full path
    if option in ("--model", "--data", "--model.help", "--data.help") and value in lightning_app.__all__:
        named = getattr(lightning_app, value)  # jsonargparse knows by name only the classes that have been imported
        return f"{named.__module__}.{value}"
    if configs and option in ("--config", "-c") and not Path(value).is_file():
        shipped = {path.stem: str(path) for path in sorted(configs.glob("*.yaml"))}
        if value not in shipped:
            raise InputError(f"no config {value!r}: give a path, or one of {', '.join(shipped)}")
        return shipped[value]
    return value


def configurable(command: str, description: str) -> ArgumentParser:
    """A parser with --config."""
    parser = ArgumentParser(prog=f"gapspec {command}", description=description, exit_on_error=False)
    parser.add_argument("--config", action="config", help="a YAML file of these options; later options override it")
    return parser


def built(parser: ArgumentParser, arguments: Sequence[str]) -> dict[str, Any]:
    """The options, with each `class_path` made into an object."""
    try:
        options = vars(parser.instantiate(parser.parse_args(list(arguments))))
    except (ArgumentError, ValueError) as error:
        raise InputError(str(error)) from None
    options.pop("config", None)
    return options


def as_setting(name: str, value: object, prefix: str = "") -> str:
    """How these command lines spell an option. Those of reading stand under PREFIXreading."""
    flag = f"--{prefix}reading.{name}" if name in _READING else f"--{name}"
    return flag if value is None else f"{flag} {str(value).lower() if isinstance(value, bool) else value}"


def check_reading(reading: dict[str, Any]) -> None:
    """Refuse reading options, as a config gives them, that have an unknown name or a value of the wrong type."""
    if unknown := reading.keys() - _READING:
        raise InputError(f"there is no reading option {min(unknown)!r}; choose from {', '.join(_READING)}")
    for name, value in reading.items():
        try:
            Options(**{} if value is None else {name: value})
        except TypeError:
            raise InputError(f"the reading option {name} cannot be {value!r}") from None
