"""Command lines that take a YAML file and name classes in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

from lightning_app.numerics.errors import InputError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def with_shipped_configs(arguments: Sequence[str], folder: Path = CONFIG_DIR) -> list[str]:
    """Turn `--config NAME` into the path of the folder's config of that name."""
    words = [word for item in arguments for word in (item.split("=", 1) if item.startswith("--config=") else [item])]
    shipped = {path.stem: str(path) for path in sorted(folder.glob("*.yaml"))}
    for place in range(1, len(words)):
        if words[place - 1] in ("--config", "-c") and not Path(words[place]).is_file():
            if words[place] not in shipped:
                raise InputError(f"no config {words[place]!r}: give a path, or one of {', '.join(shipped)}")
            words[place] = shipped[words[place]]
    return words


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
