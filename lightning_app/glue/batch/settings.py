"""Everything but the input that decides what a batch writes."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import lightning_app
from lightning_app.glue.batch.inputs import sha256
from lightning_app.glue.results.result import Result, check_size
from lightning_app.networks.checkpoints import identity
from lightning_app.numerics.record import Record


@dataclass(frozen=True)
class Settings:
    """A batch's options.

    Attributes:
        reading: Keyword arguments for `read`.
        measuring: Those of periods_s, dampings and highpass_hz that the user set.
        exports: The formats in which to write draws.
        export_draws: How many draws to write; None for all.
        figures: Whether to write each channel's PNG figures.
    """

    method: str = "default"
    draws: int = 500
    seed: int = 0
    reading: dict[str, Any] = field(default_factory=dict)
    measuring: dict[str, Any] = field(default_factory=dict)
    exports: tuple[str, ...] = ()
    export_draws: int | None = None
    figures: bool = True

    def check(self) -> None:
        """Refuse once, before any file is read, what would fail on every channel."""
        record = Record(np.zeros(2), 1.0)
        check_size(record, self.draws, self.seed)
        Result(record, record.values[None], **self.measuring)
        identity(self.method)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """As plain values. Files appear by name and hash, so that a changed one counts and a moved one does not."""
        options = {**self.reading, **self.measuring, "export": self.exports, "export_draws": self.export_draws}
        if inventory := options.get("inventory"):
            options["inventory"] = f"{Path(inventory).name}@{sha256(Path(inventory))[:12]}"
        given = {name: value for name, value in options.items() if value not in (None, (), [])}
        return {
            "version": lightning_app.__version__,
            "model": identity(self.method),
            "draws": self.draws,
            "seed": self.seed,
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
        return hashlib.sha256(json.dumps([self.provenance, self.figures], sort_keys=True).encode()).hexdigest()
