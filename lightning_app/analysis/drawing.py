"""Having a network fill a recording, so that no channel's failure costs another's result."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lightning_app.analysis.ensemble import check_draws, check_size
from lightning_app.analysis.modelled import Modelled
from lightning_app.networks import checkpoints
from lightning_app.numerics.scoring.simple_fills import linear_fill
from lightning_app.records import Floats, InputError, Progress, Recording, option, silent

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer


@dataclass(frozen=True)
class Drawing:
    """How draws are made, checked at once. The network is loaded only when needed, since torch takes seconds.

    Attributes:
        method: A shipped model's name, a checkpoint's path, or a network.
        draws: How many complete records to draw.
        seed: A draw depends only on this, its index, the model and the recording's data.
        apart: Whether to complete each channel on its own.
        device: Where the network runs, such as "cuda"; by default where it is, which for a file is the CPU.
        network_class: The path of the user's own class, if the checkpoint holds one.
        source: The file that a network came from, for results to name.
    """

    method: "str | Path | Imputer" = "default"
    draws: int = 500
    seed: int = 0
    apart: bool = False
    device: str | None = None
    network_class: str | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        check_draws(self.draws, self.seed)
        if isinstance(self.method, str | PathLike):
            checkpoints.locate(self.method)
        elif not hasattr(self.method, "fill"):
            raise InputError(f"a method is a model's name, a checkpoint's path or an Imputer, not {self.method!r:.60}")
        if self.device is not None:
            _check_device(self.device)

    @property
    def name(self) -> str:
        stored = isinstance(self.method, str | PathLike)
        return self.source or (str(self.method) if stored else type(self.method).__name__)

    @cached_property
    def model(self) -> str:
        """The model's name and the hash of its weights."""
        if self.source or isinstance(self.method, str | PathLike):
            return checkpoints.identity(self.name)
        weights = (each.detach().cpu().double().numpy().tobytes() for each in self.method.state_dict().values())
        return f"{self.name}@{hashlib.sha256(b''.join(weights)).hexdigest()[:12]}"

    @property
    def network(self) -> "Imputer":
        if isinstance(self.method, str | PathLike):
            return _loaded(self.name, self.model, self.network_class, self.device)
        return copy.deepcopy(self.method).to(self.device) if self.device else self.method

    def fills(
        self, recording: Recording, progress: Progress = silent, draws: Sequence[int] | None = None
    ) -> list[Floats | InputError]:
        """For each channel its fills (draw, lost), or why it has none: of these `draws`, by default all.

        A channel with faults says nothing true of its lost samples, and would mislead the others. So it is not drawn:
        every draw is the channel as recorded, with straight lines across its gaps.
        """
        records, indices = recording.channels, range(self.draws) if draws is None else draws

        def drawn(places: list[int], indices: Sequence[int], progress: Progress) -> list[Floats] | InputError:
            chosen = replace(recording, channels=tuple(records[place] for place in places))
            try:
                return self._fill(chosen, indices, lambda share: progress(share * len(places) / len(records)))
            except InputError as error:
                return error.with_traceback(None)

        sound = [place for place, record in enumerate(records) if not (record.faults or record.lost.all())]
        found: dict[int, Floats | InputError] = {}
        if len(sound) > 1 and not self.apart:
            fills = drawn(sound, indices, progress)
            if isinstance(fills, InputError):  # some are refused, which is no reason to take the rest apart
                sound = [place for place in sound if isinstance(drawn([place], [0], silent), list)]
                fills = drawn(sound, indices, progress) if len(sound) > 1 else fills
            if isinstance(fills, list):
                found = dict(zip(sound, fills, strict=True))
        for place in sorted(set(range(len(records))) - found.keys()):
            alone = drawn([place], indices, progress)
            found[place] = alone if isinstance(alone, InputError) else alone[0]
        return [found[place] for place in range(len(records))]

    def _fill(self, recording: Recording, draws: Sequence[int], progress: Progress) -> list[Floats]:
        first = recording.channels[0]  # one with faults comes alone
        if first.faults and not first.missing.all():
            progress(1.0)
            return [np.broadcast_to(linear_fill(first)[first.lost], (len(draws), first.lost.sum()))]
        for record in recording:
            check_size(record, self.draws, self.seed)
            if record.lost.all():
                raise InputError(f"nothing is observed in {record.component}: every sample is missing or clipped")
        if not any(record.lost.any() for record in recording):
            progress(1.0)
            return [np.empty((len(draws), 0)) for _ in recording]
        channels = [Modelled(record) for record in recording]
        modelled = replace(recording, channels=tuple(channel.record for channel in channels))
        fills = self.network.fill(modelled, draws, self.seed, progress)
        return [channel.restored(values) for channel, values in zip(channels, fills, strict=True)]


@lru_cache(maxsize=8)
def _loaded(method: str, identity: str, network_class: str | None, device: str | None) -> "Imputer":
    """The identity is in the key, so that retrained weights are read again."""
    return checkpoints.load_imputer(method, network_class).to(device or "cpu")


def _check_device(device: str) -> None:
    import torch

    try:
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # each backend that is absent fails in a way of its own
        cause = str(error).partition("\n")[0][:120]
        raise InputError(f"cannot use {option('device', device)} here ({cause}); try cpu, cuda or mps") from None
