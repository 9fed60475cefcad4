"""Users' text as the name of a file or folder, or to be shown."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from unicodedata import category

MAX_NAME_BYTES = 120
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def printable(text: str) -> str:
    """With "?" for each character that a terminal or a spreadsheet would obey or hide, and plain spaces for others."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else " " if category(each) == "Zs" else "?" for each in text)


def safe_name(text: str) -> str:
    """One visible path component that is legal on every system, and needs no quoting in a shell."""
    name = re.sub(r"[^\w.+-]+", "_", text).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
    name = name.lstrip("._+-").rstrip("._") or "unnamed"
    return f"_{name}" if WINDOWS_DEVICE.match(name) else name


def unused_name(stem: str, taken: set[str], suffix: str = "") -> str:
    """The first of stem, stem-2, stem-3... that is not in `taken`, to which it is added.

    `taken` holds case-folded names, because many file systems ignore case.
    """
    names = (f"{stem}{'' if number == 1 else f'-{number}'}{suffix}" for number in count(1))
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def new_folder(parent: Path, name: str) -> Path:
    """Make the first of NAME, NAME-2, NAME-3... that is not in `parent`. Commands that run at once get one each."""
    parent.mkdir(parents=True, exist_ok=True)
    taken = {entry.name.casefold() for entry in parent.iterdir()}
    while True:
        folder = parent / unused_name(safe_name(name), taken)
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
