"""Everything but the input that decides what a batch writes."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import lightning_app
from lightning_app.analysis import Drawing, Measuring
from lightning_app.glue.reconstruction import plain_options
from lightning_app.records import InputError, option
from lightning_app.writing.folder.recording import Outputs
from lightning_app.writing.manifests import SELECTING


@dataclass(frozen=True)
class Settings:
    """A batch's options, of which `reading` holds the keyword arguments for `read`."""

    reading: dict[str, Any]
    drawing: Drawing
    measuring: Measuring
    outputs: Outputs

    def __post_init__(self) -> None:
        if self.outputs.flatfile_only and self.measuring.more_measures:
            raise InputError(
                f"the flatfile has no {option('measures')}, so {option('flatfile_only', True)} would lose them"
            )

    @cached_property
    def selection(self) -> dict[str, Any]:
        """The options that choose a part of a file."""
        options = plain_options(self.reading, self.drawing)
        return {name: options[name] for name in SELECTING if name in options}

    @cached_property
    def stamp(self) -> str:
        """A hash of all that decides the numbers."""
        drawing, options = self.drawing, plain_options(self.reading, self.drawing) | self.measuring.given
        deciding = [lightning_app.__version__, drawing.model, drawing.draws, drawing.seed, options]
        return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()

    @property
    def files(self) -> dict[str, Any]:
        """The options that choose a recording's files, as a manifest holds them."""
        return {} if self.outputs.flatfile_only else asdict(self.outputs) | {"export": list(self.outputs.export)}
