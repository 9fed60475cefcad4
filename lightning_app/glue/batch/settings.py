"""Everything but the input that decides what a batch writes."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import lightning_app
from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.settings import Measuring
from lightning_app.glue.batch.inputs import files_by_hash
from lightning_app.records import InputError, option
from lightning_app.writing.folder.recording import Outputs

_LEFT_OUT = ("figures", "flatfile_only")  # which choose among the files, and change nothing in them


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
    def provenance(self) -> dict[str, Any]:
        """As plain values. Files appear by name and hash, so that a changed one counts and a moved one does not."""
        outputs = {name: value for name, value in asdict(self.outputs).items() if value and name not in _LEFT_OUT}
        options = {**self.reading, "apart": self.drawing.apart or None, **self.measuring.given, **outputs}
        options |= files_by_hash(self.reading)
        given = {name: value for name, value in options.items() if value not in (None, (), [])}
        return {
            "version": lightning_app.__version__,
            "model": self.drawing.model,
            "draws": self.drawing.draws,
            "seed": self.drawing.seed,
            # JSON has no infinity, which an open-ended --clip is.
            "options": json.loads(json.dumps(given, default=str), parse_constant=str),
        }

    @property
    def selection(self) -> dict[str, Any]:
        """The options that choose a part of a file."""
        options = self.provenance["options"]
        return {name: options[name] for name in ("channels", "start", "end") if name in options}

    @cached_property
    def stamp(self) -> str:
        options = {name: value for name, value in self.provenance["options"].items() if name not in vars(self.outputs)}
        return hashlib.sha256(json.dumps(self.provenance | {"options": options}, sort_keys=True).encode()).hexdigest()

    @property
    def files(self) -> dict[str, Any]:
        """The options that choose a recording's files, as a manifest holds them."""
        return {} if self.outputs.flatfile_only else asdict(self.outputs) | {"export": list(self.outputs.export)}
