"""Which folder a record's results go to, whether they are finished, and how they replace earlier ones.

Each result folder holds a manifest of its inputs, its settings and the files that gapspec wrote. Nothing else in
the output directory is ever removed or overwritten.
"""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from lightning_app.reading.folders import MANIFEST, ROWS_ONLY
from lightning_app.records import InputError
from lightning_app.writing.atomic import BEGUN, written_whole
from lightning_app.writing.names import safe_name, unused_name

MANIFEST_VERSION = 3
REPORT = "report.html"
SELECTING = ("channels", "start", "end")  # the options that choose a part of an input
OVERVIEWS = ("summary.csv", "flatfile.csv", "index.html")


@dataclass(frozen=True)
class Manifest:
    """What a result folder was made from, and what came of it.

    Attributes:
        inputs: The path, hash and record name of each part.
        stamp: A hash of all but the input that decides its numbers; empty for results written from Python.
        rows: The folder's rows of summary.csv, each with the index of its "input" and its verdict's "lines".
        selection: The options that chose a part of each input.
        files: The size and hash of each file written, by its path within the folder.
        flatfile: Its measured cells of flatfile.csv, which a manifest of version 1 has not.
        shakemap: Its channels as ShakeMap's station list has them, from version 3.
        remarks: What the event page says of it besides, from version 3.
        outputs: The options that chose its files; none if only its rows are wanted.
    """

    inputs: list[list[str]]
    stamp: str
    rows: list[dict[str, Any]]
    selection: dict[str, Any] = field(default_factory=dict)
    files: dict[str, list[Any]] = field(default_factory=dict)
    flatfile: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    shakemap: list[dict[str, Any]] = field(default_factory=list)
    remarks: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def planned(cls, name: str, parts: Sequence[tuple[list[str], Sequence[str]]], stamp: str = "") -> Self:
        """That of a recording which is yet to be written, from each input's entry and its channels' components."""
        rows = [
            {"input": number, "record": name, "component": component}
            for number, (_, components) in enumerate(parts)
            for component in components
        ]
        return cls([entry for entry, _ in parts], stamp, rows)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_manifest(folder: Path) -> Manifest | None:
    """None for a folder that is not a result."""
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        version = content.pop("format_version")
        if version <= MANIFEST_VERSION:
            return Manifest(**content)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    raise InputError(f"{folder} was written by a newer gapspec; upgrade, or choose another folder")


def results_in(out: Path) -> dict[Path, Manifest]:
    folders = sorted(entry for entry in out.glob("*") if not entry.is_symlink())
    return {folder: manifest for folder in folders if (manifest := read_manifest(folder))}


@contextmanager
def held(out: Path) -> Iterator[None]:
    """Keep other runs out of the output directory, and clear away the drafts of killed processes."""
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / ".gapspec.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another run to finish writing to {out}", file=sys.stderr)
        lock.acquire()
    try:
        _clear_drafts(out)
        yield
    finally:
        _clear_drafts(out)
        lock.release()


def _clear_drafts(out: Path) -> None:
    for scratch in [*out.glob(".partial-*/"), *out.glob(f"{ROWS_ONLY}/.partial-*/")]:
        inside = {entry.name for entry in scratch.glob("*")}
        # Killed in mid-swap, it holds the only copies of a folder.
        mid_swap = "old" in inside and any(scratch.glob("new/*"))
        if inside <= {"new", "old", BEGUN} and not mid_swap:
            (scratch / BEGUN).unlink(missing_ok=True)
            shutil.rmtree(scratch, ignore_errors=True)


def assign_folders(plans: Sequence[Manifest], out: Path, protected: Iterable[Path] = ()) -> list[Path]:
    """A folder for each planned result: the one with its earlier result, or else a new one.

    A folder is never chosen if it holds one of the `protected` files, or another selection of channels or time.
    """
    chosen = earlier_results(plans, out, protected)
    taken = {*OVERVIEWS, *(entry.name.casefold() for entry in out.glob("*") if not _is_empty_folder(entry))}
    for index, plan in enumerate(plans):
        if index not in chosen:
            chosen[index] = out / unused_name(safe_name(plan.rows[0]["record"]), taken)
    return [chosen[index] for index in range(len(plans))]


def earlier_results(plans: Sequence[Manifest], out: Path, protected: Iterable[Path] = ()) -> dict[int, Path]:
    """By the index of a plan, the folder that was made from the same part of the same inputs."""
    if not plans:
        return {}
    occupied = {parent for path in protected for parent in (*path.parents, *path.resolve().parents)}
    owners = {(path, name): index for index, plan in enumerate(plans) for path, _, name in plan.inputs}
    contents = {(digest, name): index for index, plan in enumerate(plans) for _, digest, name in plan.inputs}
    chosen: dict[int, Path] = {}
    for folder, manifest in results_in(out).items():
        # An input is the same one if it was edited in place, or moved unchanged.
        heirs = {
            owners.get((path, name), None if Path(path).exists() else contents.get((digest, name)))
            for path, digest, name in manifest.inputs
        }
        heir = heirs.pop() if len(heirs) == 1 else None
        if heir is not None and manifest.selection == plans[heir].selection and folder.resolve() not in occupied:
            chosen.setdefault(heir, folder)
    return chosen


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK) and not any(path.iterdir())


def finished(folder: Path, plan: Manifest) -> Manifest | None:
    """The folder's manifest, if it was made from the same contents and settings and is still whole."""
    manifest = read_manifest(folder)
    if not manifest or manifest.stamp != plan.stamp or plan.outputs not in ({}, manifest.outputs):
        return None
    same = [entry[1:] for entry in manifest.inputs] == [entry[1:] for entry in plan.inputs]
    whole = all(
        (folder / name).is_file() and (folder / name).stat().st_size == size
        for name, (size, _) in manifest.files.items()
    )
    return manifest if same and whole else None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with written_whole(folder / MANIFEST) as draft:
        draft.write_text(json.dumps({"format_version": MANIFEST_VERSION, **vars(manifest)}), encoding="utf-8")


def seal(draft: Path, folder: Path, manifest: Manifest) -> None:
    """Ready `draft` to take the place of `folder`: list its files, and copy in those that the user added or edited."""
    files = {
        path.relative_to(draft).as_posix(): [path.stat().st_size, sha256(path)]
        for path in sorted(draft.rglob("*"))
        if path.is_file()
    }
    write_manifest(draft, replace(manifest, files=files))
    if folder.exists():
        earlier = read_manifest(folder)
        ours = {folder / name: digest for name, (_, digest) in (earlier.files if earlier else {}).items()}
        _carry_over(folder, draft, ours, {parent for path in ours for parent in path.parents})


def _carry_over(source: Path, target: Path, ours: dict[Path, str], our_folders: set[Path]) -> None:
    for entry in sorted(source.iterdir()):
        real_folder = entry.is_dir() and not entry.is_symlink()
        if real_folder and entry in our_folders and not (target / entry.name).is_file():
            _carry_over(entry, target / entry.name, ours, our_folders)
        elif entry.name != MANIFEST and not (entry in ours and entry.is_file() and sha256(entry) == ours[entry]):
            target.mkdir(parents=True, exist_ok=True)
            kept = target / unused_name(entry.stem, {path.name.casefold() for path in target.iterdir()}, entry.suffix)
            if real_folder:
                shutil.copytree(entry, kept, symlinks=True)
            else:
                shutil.copy2(entry, kept, follow_symlinks=False)
