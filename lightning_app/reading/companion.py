"""Files that describe records rather than hold them: instruments' responses, and catalogues of events."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple, Self

from lightning_app.records import Input

ANY_STATION = "*"


class Companion(NamedTuple):
    """One such file. It holds plain values, since a batch sends thousands to each task.

    Attributes:
        path: That of an archive's member leads through the archive.
        stored_in: The file on disk.
        format: As ObsPy names it; empty where ObsPy is to tell.
        rank: Formats that say more about a channel have lower ranks.
        stations: The codes of those whose channels it may describe.
        home: The folder whose records its events belong to; empty if it lists no events.
        named: Whether the user gave it as the inventory or the event.
        has_samples: Whether it is a record's file as well, as a full SEED volume is.
    """

    path: str
    stored_in: str
    sha256: str
    format: str
    rank: int = 0
    stations: tuple[str, ...] = ()
    home: str = ""
    named: bool = False
    has_samples: bool = False

    @property
    def input(self) -> Input:
        return Input(PurePath(self.path).name, self.sha256)


class Companions:
    """All that were given or found, as the file at `viewpoint` sees them. No look-up goes through them all."""

    def __init__(self, files: Iterable[Companion] = ()) -> None:
        self.files, self.viewpoint = tuple(files), PurePath()
        self._version = hash(self.files)
        self._by_station: dict[str, list[Companion]] = defaultdict(list)
        self._by_home: dict[str, list[Companion]] = defaultdict(list)
        for file in self.files:
            for station in file.stations:
                self._by_station[station].append(file)
            if file.home and not file.named:
                self._by_home[file.home].append(file)
        self.named_catalogs = [file for file in self.files if file.named and file.home]
        inventories = [file for file in self.files if file.named and not file.home]
        # For a result's provenance, in which a changed file counts and a moved one does not.
        self.options = {
            option: ", ".join(f"{file.input.file}@{file.sha256[:12]}" for file in named)
            for option, named in (("inventory", inventories), ("event", self.named_catalogs))
            if named
        }

    def __repr__(self) -> str:
        return f"Companions({self._version})"

    def seen_from(self, path: PurePath) -> Self:
        seen = copy(self)
        seen.viewpoint = path
        return seen

    def of_station(self, code: str) -> list[Companion]:
        return [*self._by_station.get(code.upper(), ()), *self._by_station.get(ANY_STATION, ())]

    def found_inventories(self, station: str) -> Iterator[list[Companion]]:
        """Those that may describe the station, in sets of equal claim: the nearest first, and of those the fullest."""

        def claim(file: Companion) -> tuple[int, int]:
            shared = os.path.commonprefix([PurePath(file.path).parts, self.viewpoint.parts])  # noqa: RUF071 (parts)
            return -len(shared), file.rank

        found = sorted((file for file in self.of_station(station) if not file.named), key=claim)
        return (list(equals) for _, equals in groupby(found, claim))

    def own_catalogs(self) -> list[list[Companion]]:
        """Those of the file's own folder, and then those of each folder above it."""
        return [self._by_home[home] for home in map(str, self.viewpoint.parents) if home in self._by_home]

    def other_catalogs(self) -> list[Companion]:
        own = set(map(str, self.viewpoint.parents))
        return [file for home, files in self._by_home.items() if home not in own for file in files]
