"""What a study compares: its settings, its models and its cases."""

import hashlib
import itertools
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.analysis.ensemble import check_size
from lightning_app.analysis.validation.study import Case, Model, grid_of, label_of, strong_part
from lightning_app.glue.settings_files import check_reading
from lightning_app.glue.simulation_sets import signature
from lightning_app.networks.checkpoints import identity
from lightning_app.numerics.patterns import lose
from lightning_app.numerics.scoring.hiding import without
from lightning_app.numerics.scoring.simple_fills import FILLS
from lightning_app.numerics.simulators import Simulator
from lightning_app.reading import read
from lightning_app.reading.simulations import load_folder
from lightning_app.records import InputError, option

FORMAT_VERSION = 1  # part of every key, so files of another version are never read


def key_of(*parts: Any) -> str:
    """A file name for whatever follows from these plain values."""
    text = json.dumps([FORMAT_VERSION, *parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Study:
    """The settings of a study.

    Args:
        records: Files of complete records. Every channel is used.
        out: The folder for weights, finished cells, tables and figures.
        dt_s: Resample the records to this step, which must be that of the simulations.
        duration_s: Keep this much of each record, from a fifth of it before 5% of the energy has arrived.
        missing: The shares of samples to lose.
        patterns: random, gaps or both.
        gaps: The number of gaps in the pattern of that name.
        repeats: Masks for each record, pattern and share.
        draws: The size of each ensemble.
        seed: Of the masks, the training and the draws.
        networks: Each entry holds arguments of WindowModule. A list of values is an axis of the grid.
        methods: Models that need no training: shipped names, checkpoints, zero_fill or linear_fill.
        simulator: Gives the training simulations.
        data: Other arguments of WindowData, such as count, batch_size or folder.
        trainer: Arguments of Lightning's Trainer, with max_steps or max_epochs.
        density_hz: The frequency at which the distribution of the PSD is drawn.
        evolutionary: Also keep and draw evolutionary PSDs, and response spectra of new motions from them.
        reading: Keyword arguments of `lightning_app.read`, such as dt_s or units.
    """

    records: list[Path]
    out: Path = Path("runs/study")
    dt_s: float | None = None
    duration_s: float | None = None
    missing: list[float] = field(default_factory=lambda: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7])
    patterns: list[str] = field(default_factory=lambda: ["random"])
    gaps: int = 10
    repeats: int = 1
    draws: int = 500
    seed: int = 0
    networks: list[dict[str, Any]] = field(default_factory=list)
    methods: list[str] = field(default_factory=lambda: ["default", "zero_fill"])
    simulator: Simulator | None = None
    data: dict[str, Any] = field(default_factory=dict)
    trainer: dict[str, Any] = field(default_factory=dict)
    density_hz: float = 1.4
    evolutionary: bool = False
    reading: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("records", "missing", "patterns"):
            if not getattr(self, name):
                raise InputError(f"the study has no {name}; give {option(name)}")
        for name in ("dt_s", "duration_s", "repeats"):
            if getattr(self, name) is not None and not 0 < getattr(self, name) < np.inf:
                raise InputError(f"{name} must be positive, not {getattr(self, name)}")
        check_reading(self.reading)
        if not self.networks and not self.methods:
            raise InputError("the study has nothing to compare; give networks or methods")
        if self.networks and not {"max_steps", "max_epochs"} & set(self.trainer):
            raise InputError("say how long to train, with trainer.max_steps or trainer.max_epochs")

    @cached_property
    def models(self) -> list[Model]:
        """The grid's networks, then the ready methods."""
        grid = [settings for entry in self.networks for settings in grid_of(entry)]
        training = self._training_key() if grid else ""
        models = [
            Model(settings["architecture"], label_of(settings, grid), key_of(training, settings), settings)
            for settings in grid
        ]
        # A ready model is known by its weights, so new weights redo its cells and no others.
        models += [Model(name, name, name if name in FILLS else key_of(identity(name))) for name in self.methods]
        return list({model.key: model for model in models}.values())

    @cached_property
    def cases(self) -> list[Case]:
        cases = []
        for path in self.records:
            for record in read(path, **self.reading):
                if record.lost.any():
                    raise InputError(f"{path} has {record.lost.sum():,} lost samples; a study needs complete records")
                whole = strong_part(record, self.dt_s, self.duration_s)
                check_size(whole, self.draws, self.seed)
                if not np.ptp(whole.values):
                    raise InputError(f"{path}: channel {record.component} is constant")
                for pattern, share, repeat in itertools.product(self.patterns, self.missing, range(self.repeats)):
                    damage = (pattern, share, repeat, self.gaps, self.dt_s, self.duration_s, self.seed)
                    key = key_of(record.fingerprint, record.dt_s, damage)
                    lost = lose(whole.values.size, pattern, share, np.random.default_rng(int(key, 16)), self.gaps)
                    cases.append(Case(without(whole, lost), whole, pattern, share, repeat, key))
        return list({case.key: case for case in cases}.values())

    def cell_path(self, model: Model, case: Case) -> Path:
        key = key_of(case.key, self.draws, self.density_hz, self.evolutionary)
        return self.out / "cells" / model.key / f"{key}.npz"

    def _training_key(self) -> str:
        """Of all that decides a network's weights, but for its own settings."""
        if self.data.get("folder") is not None:
            members = load_folder(self.data["folder"], self.data.get("dt_s"))
            source = key_of([(one.dt_s, hashlib.sha256(one.values.tobytes()).hexdigest()) for one in members])
        elif self.simulator is not None:
            source = signature(self.simulator, self.seed)
        else:
            raise InputError("there is nothing to train on; give a simulator or data.folder")
        data = {name: value for name, value in self.data.items() if name not in ("folder", "cache_dir")}
        return key_of(source, data, self.trainer, self.seed)
