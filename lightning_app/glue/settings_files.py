"""Command lines that take a YAML file and name classes in it."""

from collections.abc import Sequence
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

from lightning_app.numerics.errors import InputError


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
