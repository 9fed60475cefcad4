"""The one way in which commands and callbacks reach a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from torch import nn

from lightning_app.numerics.record import Floats, Record

Progress = Callable[[float], object]


def silent(share: float) -> None:
    """The progress report of a caller who wants none."""


class Imputer(nn.Module, ABC):
    """A network that completes records.

    Attributes:
        arguments: The constructor's arguments as plain values, from which a checkpoint rebuilds the network.
    """

    arguments: dict[str, Any]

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
