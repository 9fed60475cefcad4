"""Unpacking gzip, bzip2, xz, zip and tar in memory, up to a limit."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from lightning_app.records import CutShort, InputError

MAX_BYTES = 1_000_000_000  # of a file, and of all that an archive unpacks to
MAX_MEMBERS = 10_000
MAX_DEPTH = 4  # providers deliver a zip of zips, or a zip of a .tar.gz
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".tgz", ".bz2", ".xz")
TOO_LARGE = f"it unpacks to over the limit of {MAX_BYTES // 10**6:,} MB; unpack it, and give the files that you need"

Member = tuple[PurePosixPath, bytes]


def unpack(name: str, content: bytes) -> list[Member]:
    """The plain files within `content`, each with its path there. A plain file or a workbook is its own one member."""
    with _refused_in_one_line():
        return list(_Unpacking().members(PurePosixPath(name), content, depth=0))


def heads(path: Path, size: int) -> Iterator[tuple[str, bytes]]:
    """The name and first bytes of each file that is packed in a file, or of itself. It unpacks no more than that."""
    with _refused_in_one_line(), path.open("rb") as stored:
        yield from _heads("", stored, size, depth=0)


def _heads(name: str, file: IO[bytes], size: int, depth: int) -> Iterator[tuple[str, bytes]]:
    head = file.read(size)
    file.seek(0)
    members: Iterable[tuple[str, IO[bytes]]]
    if head.startswith(ZIP):
        archive = zipfile.ZipFile(file)
        members = ((entry.filename, archive.open(entry)) for entry in archive.infolist() if not entry.is_dir())
    elif _is_tar(head):
        tar = tarfile.TarFile(fileobj=file)
        members = ((entry.name, inside) for entry in tar if entry.isfile() and (inside := tar.extractfile(entry)))
    elif not (members := [(name, opened(file)) for start, opened in COMPRESSIONS.items() if re.match(start, head)]):
        yield name, head
    for inner, member in members:
        if depth < MAX_DEPTH and not any(map(_is_hidden, PurePosixPath(inner).parts)):
            yield from _heads(inner, member, size, depth + 1)


@contextmanager
def _refused_in_one_line() -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, RuntimeError):
        raise InputError("the zip is encrypted or packed by a method that is not read; unpack it first") from None
    except InputError:
        raise
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError):
        raise CutShort("the archive is cut short or damaged; get it again") from None


class _Unpacking:
    """Counts what has been unpacked, at every depth."""

    def __init__(self) -> None:
        self.bytes_left, self.members_left = MAX_BYTES, MAX_MEMBERS

    def members(self, path: PurePosixPath, content: bytes, depth: int) -> Iterator[Member]:
        inside = self._inside(path, content)
        if inside is None:
            yield path, content
            return
        if depth == MAX_DEPTH:
            raise InputError(f"it holds archives more than {MAX_DEPTH} deep; unpack it first")
        for member, unpacked in inside:
            # Hidden files are a system's own, as are those that macOS adds to a zip.
            if not any(map(_is_hidden, member.parts[1:])):
                yield from self.members(member, unpacked, depth + 1)

    def _inside(self, path: PurePosixPath, content: bytes) -> Iterator[Member] | None:
        for signature, opened in COMPRESSIONS.items():
            if re.match(signature, content):
                plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path
                return iter([(plain, self._read(opened(io.BytesIO(content))))])
        if _is_tar(content):
            return self._in_tar(path, content)
        if not content.startswith(ZIP):
            return None
        archive = zipfile.ZipFile(io.BytesIO(content))
        if sum(entry.file_size for entry in archive.infolist()) > self.bytes_left:
            raise InputError(TOO_LARGE)
        is_document = {"[Content_Types].xml", "mimetype"} & set(archive.namelist()) or path.suffix.lower() == ".npz"
        return None if is_document else self._in_zip(path, archive)

    def _in_zip(self, path: PurePosixPath, archive: zipfile.ZipFile) -> Iterator[Member]:
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            if not entry.is_dir():
                yield _below(path, entry.filename), self._read(archive.open(entry))

    def _in_tar(self, path: PurePosixPath, content: bytes) -> Iterator[Member]:
        archive = tarfile.TarFile(fileobj=io.BytesIO(content))
        entries = sorted(archive, key=lambda entry: entry.name)
        # tarfile takes a header that is cut or damaged for the end, which is really a block of zeros.
        if not content.startswith(bytes(tarfile.BLOCKSIZE), archive.offset):
            raise tarfile.ReadError
        for entry in entries:
            if entry.isfile() and (file := archive.extractfile(entry)):
                yield _below(path, entry.name), self._read(file)

    def _read(self, file: IO[bytes]) -> bytes:
        self.members_left -= 1
        if self.members_left < 0:
            raise InputError(f"it holds over {MAX_MEMBERS:,} files, the limit; unpack it, and give the folder")
        content = io.BytesIO()
        while piece := file.read(2**22):
            self.bytes_left -= content.write(piece)
            if self.bytes_left < 0:
                raise InputError(TOO_LARGE)
        return content.getvalue()


def _is_tar(content: bytes) -> bool:
    return content[257:262] == b"ustar"


def _below(archive: PurePosixPath, name: str) -> PurePosixPath:
    return archive.joinpath(*(part for part in re.split(r"[/\\]", name) if part != ".."))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db")
