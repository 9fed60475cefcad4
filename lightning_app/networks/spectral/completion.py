"""Completing the tracks of a recording: stretch by stretch, and then at a slower rate for the long periods."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from lightning_app.networks.spectral.context import Scene
from lightning_app.numerics.gaussian import cascade
from lightning_app.numerics.gaussian.cascade import Gap
from lightning_app.numerics.gaussian.flats import Flats
from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.numerics.gaussian.links import in_order
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.posterior import BAND_CELLS, GAPS_REMEMBERED, PAIRS, Posterior, Streams
from lightning_app.numerics.gaussian.tracks import Stretch, Track, stretches
from lightning_app.numerics.gaussian.whitening import MAX_ORDER, ORDER
from lightning_app.records import Floats, InputError, Progress, silent

MIN_OBSERVED = 32
_MASKS, _DRAWS, _EDGES, _STRETCH, _SLOW = range(5)  # random streams


@dataclass(frozen=True, eq=False)
class Completion:
    """What stays the same from stretch to stretch.

    Attributes:
        infer: Gives a scene's posterior, with weight realisations from the generator.
        indices: Which draws to make.
        streams: Gives the generator of any key of integers.
    """

    infer: Callable[[Scene, np.random.Generator], Posterior]
    indices: Indices
    streams: Streams
    dt_s: float

    def __call__(self, tracks: Sequence[Track], progress: Progress = silent) -> list[Floats]:
        """For each track, the values of its lost samples as (draw, lost)."""
        fills = [np.empty((self.indices.size, track.places.size)) for track in tracks]
        best = [np.empty(track.places.size) for track in tracks]
        parts, served = stretches(tracks), cascade.long_gaps(tracks)
        for stretch in parts:
            pieces = [_Piece(*each, stretch) for each in zip(tracks, fills, best, strict=True)]
            streams = partial(self.streams, _STRETCH, stretch.first)
            # Long filters are dear, and are not needed where the slow rate does their work.
            are_served = [each for piece, gaps in zip(pieces, served, strict=True) for each in piece.served(gaps)]
            max_order = ORDER if are_served and all(are_served) else MAX_ORDER
            self._draw(pieces, max_order, streams, lambda share: progress(share / len(parts)))
            for number, piece in enumerate(pieces):
                piece.flats.fill(piece.fills, piece.wanted, map(partial(streams, _EDGES, number), self.indices))
                piece.flats.fill(piece.best[None], piece.wanted, [streams(_EDGES)])
        if any(served):
            self._add_long_periods(tracks, served, fills, best)
        return fills

    def _draw(self, pieces: Sequence["_Piece"], max_order: int, streams: Streams, progress: Progress) -> None:
        damaged = [piece.extent for piece in pieces if piece.is_damaged]
        if not damaged:
            progress(1.0)
            return
        start, stop = min(extent[0] for extent in damaged), max(extent[1] for extent in damaged)
        seen = [(piece, observation) for piece in pieces if (observation := piece.observation(start, stop, self.dt_s))]
        order = in_order([observation for _, observation in seen], [piece.has_known_range for piece, _ in seen])
        seen = [(seen[number][0], observation) for number, observation in order]
        scene = Scene(tuple(observation for _, observation in seen))
        posterior = replace(self.infer(scene, streams(_MASKS)), max_order=max_order)
        for (piece, observation), best in zip(seen, posterior.best, strict=True):
            piece.put(piece.best[None], np.zeros(1, int), observation, start, best[None])

        pairs = self.indices // 2 % PAIRS

        def draw(pair: int) -> float:
            rows = np.flatnonzero(pairs == pair)
            drawn = posterior.draw(pair, self.indices[rows], partial(streams, _DRAWS))
            for channel, values in drawn.items():
                piece, observation = seen[channel]
                piece.put(piece.fills, rows, observation, start, values)
            return rows.size / self.indices.size

        # The matrices are small, so threads do better with a spectrum each than inside BLAS.
        with ThreadPoolExecutor(max(1, min(torch.get_num_threads(), 8, BAND_CELLS // posterior.cells))) as pool:
            for share in pool.map(draw, np.unique(pairs).tolist()):
                progress(share)

    def _add_long_periods(
        self, tracks: Sequence[Track], gaps: Sequence[Sequence[Gap]], fills: Sequence[Floats], best: Sequence[Floats]
    ) -> None:
        slowed = {number: cascade.slowed(track, best[number]) for number, track in enumerate(tracks)}
        # Where most of a channel's samples lie near some gap, too few are left at the slow rate.
        slowed = {number: pair for number, pair in slowed.items() if cascade.has_enough(pair[0])}
        if not any(gaps[number] for number in slowed):
            return
        slower = replace(self, streams=partial(self.streams, _SLOW), dt_s=self.dt_s * cascade.FACTOR)
        try:
            slow_fills = slower([slow for slow, _ in slowed.values()])
        except InputError:  # likewise in some stretch; the draws at the faster rate then stand
            return
        for (number, (slow, whole)), drawn in zip(slowed.items(), slow_fills, strict=True):
            changes = drawn - whole[slow.lost]
            cascade.exchange_lows(tracks[number], gaps[number], fills[number], best[number], slow, changes)


class _Piece:
    """One track over one stretch.

    Attributes:
        wanted: Where the lost samples that this stretch must fill lie on the axis.
        fills: (draw, wanted), a view of the track's own.
        best: (wanted,) likewise.
    """

    def __init__(self, track: Track, fills: Floats, best: Floats, stretch: Stretch) -> None:
        mine = slice(*track.places.searchsorted([stretch.first, stretch.last]))
        self.wanted, self.fills, self.best = track.places[mine], fills[:, mine], best[mine]
        self.flats = Flats(track.over(stretch.start, stretch.stop))
        self._moving = np.isnan(self.flats.level[self.wanted - stretch.start])
        self._own = track.start, track.stop
        self.has_known_range = bool(np.isfinite([track.low[0], track.high[0]]).all())

    @property
    def is_damaged(self) -> bool:
        return bool(self._moving.any())

    def served(self, gaps: Sequence[Gap]) -> list[bool]:
        """For each gap that wants a long filter, whether it is among these."""
        firsts = np.flatnonzero(np.diff(self.wanted, prepend=-2) > 1)
        long = GAPS_REMEMBERED * np.diff(firsts, append=self.wanted.size) > ORDER
        return [*np.isin(self.wanted[firsts[long]], [start for start, _ in gaps])]

    @property
    def extent(self) -> tuple[int, int]:
        """From the first sample that is not flat to the last."""
        first, last = self.flats.moving.start + np.flatnonzero(np.isnan(self.flats.level))[[0, -1]]
        return max(first, self._own[0]), min(last + 1, self._own[1])

    def observation(self, start: int, stop: int, dt_s: float) -> Observation | None:
        """None for a channel that needs nothing here, and has too little to tell the others."""
        track = self.flats.moving.over(start, stop)
        observed = track.values[~track.lost]
        enough = MIN_OBSERVED if self.is_damaged else max(MIN_OBSERVED, track.values.size // 4)
        if observed.size >= enough and observed.min() < observed.max():
            return Observation.within(track.values, track.low, track.high, dt_s)
        if self.is_damaged:
            raise InputError(
                f"from {start * dt_s:g} to {stop * dt_s:g} s, fewer than {MIN_OBSERVED} samples are observed or all "
                "are equal, which says nothing about the lost ones"
            )
        return None

    def put(self, target: Floats, rows: Indices, observation: Observation, start: int, drawn: Floats) -> None:
        """Copy the wanted ones of an observation's lost samples (row, lost) to the `rows` of `target`."""
        columns = np.flatnonzero(self._moving)
        source = observation.places.searchsorted(self.wanted[columns] - start)
        target[np.ix_(rows, columns)] = observation.centre + observation.scale * drawn[:, source]
