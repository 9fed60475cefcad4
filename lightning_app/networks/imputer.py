"""The one way in which commands and callbacks reach a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from torch import nn

from lightning_app.records import MAX_VALUES, Floats, InputError, Progress, Record, Recording, silent


class Imputer(nn.Module, ABC):
    """A network that completes records.

    Attributes:
        arguments: The constructor's arguments as plain values, from which a checkpoint rebuilds the network.
        card: Plain values that are stored with the weights: the "scenario" trained on, and the coverage "measured".
        joins_channels: Whether `fill` uses each channel for the others, as sensors that mend each other need.
    """

    arguments: dict[str, Any]
    card: Mapping[str, Any] = {}
    joins_channels = False

    @abstractmethod
    def impute(self, record: Record, draws: Sequence[int], seed: int, progress: Progress = silent) -> Floats:
        """Complete records of shape (len(draws), time), with the observed samples untouched.

        Args:
            record: The damaged channel.
            draws: Which draws to make. Each depends only on its index, the seed and the record,
                so any split of the indices among processes gives the same ensemble.
            seed: A non-negative integer.
            progress: Called with each share of the work as it is done; the shares add up to 1.

        Raises:
            InputError: The model cannot complete this record.
        """

    def fill(self, recording: Recording, draws: Sequence[int], seed: int, progress: Progress = silent) -> list[Floats]:
        """For each channel, the values of its lost samples as (len(draws), lost). Draw k of each belongs together.

        The arguments are those of `impute`, which by default completes each channel on its own.
        """
        fills = []
        for record in recording:
            if record.lost.any():
                if len(draws) * record.values.size > MAX_VALUES:
                    most = MAX_VALUES // record.values.size
                    raise InputError(f"this method holds whole draws, so ask for at most {most:,} of this length")
                whole = self.impute(record, draws, seed, lambda share: progress(share / len(recording)))
                fills.append(whole[:, record.lost])
            else:
                fills.append(np.empty((len(draws), 0)))
                progress(1 / len(recording))
        return fills
