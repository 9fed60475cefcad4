"""Drawing as the papers do: from left to right, each draw with its own weights and its own earlier fills.

Before the record starts, the signal is taken to be at rest. A clipped sample is predicted like a missing one, and
moved to the clipping level if it falls short.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lightning_app.networks.papers.predictor import Predictor, Scaled
from lightning_app.records import Mask, Progress, spans


def draw(network: Predictor, record: Scaled, draws: Sequence[int], progress: Progress) -> Tensor:
    """(draw, lost). Nothing in the loops waits for the device."""
    lost, rows = np.isnan(record.values), network.rows_per_call
    known, lower, upper = (
        network.tensor(np.pad(part, (network.window, network.horizon)))
        for part in (np.nan_to_num(record.values), record.lower, record.upper)
    )
    places = network.tensor(np.flatnonzero(lost) + network.window, torch.long)
    rounds = [(each, network.tensor(each, torch.long)) for each in schedule(lost, network.window, network.horizon)]
    fills = []
    for first in range(0, len(draws), rows):
        rngs = [record.rng(index) for index in draws[first : first + rows]]
        masks, series = network.masks(rngs), known.repeat(len(rngs), 1)
        if network.arguments["observation_noise"]:  # each lost place holds its unit noise until it is filled
            series[:, places] = network.tensor(np.stack([rng.standard_normal(len(places)) for rng in rngs]))
        for pieces, on_device in rounds:
            calls = math.ceil(len(pieces) / (rows // len(rngs)))
            for lengths, batch in zip(np.array_split(pieces[:, 1], calls), on_device.tensor_split(calls), strict=True):
                _fill(network, series, batch, int(lengths.max()), masks, lower, upper)
                progress(float(lengths.sum()) / len(places) * len(rngs) / len(draws))
        fills.append(series[:, places])
    return torch.cat(fills)


def _fill(
    network: Predictor, series: Tensor, pieces: Tensor, steps: int, masks: Tensor, lower: Tensor, upper: Tensor
) -> None:
    """Fill these independent pieces in every row of `series` (draw, padded time), in one batch."""
    start, length = pieces.T[..., None]
    ahead = torch.arange(steps, device=series.device)
    at, wanted = start + network.window + ahead, ahead < length
    context = series[:, start + torch.arange(network.window, device=series.device)]
    noise = series[:, at] * wanted
    values = network.sample(context.flatten(0, 1), masks.repeat_interleave(len(pieces), 0), noise.flatten(0, 1))
    # What is not wanted goes to the padding's last place: picking the rest out by a mask would wait for the device.
    series[:, torch.where(wanted, at, series.shape[1] - 1)] = values.view_as(noise).clamp(lower[at], upper[at])


def schedule(lost: Mask, window: int, horizon: int) -> list[NDArray[np.intp]]:
    """Cut the lost runs into pieces (start, length) of at most `horizon`, and group them into rounds.

    A piece waits for the one before only if that lies in its window, so a round's pieces can share a batch.
    """
    rounds: list[list[tuple[int, int]]] = []
    depth, filled_to = 0, -window
    for first, stop in spans(lost).tolist():
        for start in range(first, stop, horizon):
            depth = depth + 1 if start - filled_to < window else 0
            if depth == len(rounds):
                rounds.append([])
            filled_to = min(start + horizon, stop)
            rounds[depth].append((start, filled_to - start))
    return [np.array(pieces) for pieces in rounds]
