"""A place for output that replaces nothing."""

from contextlib import suppress
from pathlib import Path

from lightning_app.glue.results.names import safe_name, unused_name


def new_folder(parent: Path, name: str) -> Path:
    """Make the first of NAME, NAME-2, NAME-3... that is not in `parent`. Commands that run at once get one each."""
    parent.mkdir(parents=True, exist_ok=True)
    taken = {entry.name.casefold() for entry in parent.iterdir()}
    while True:
        folder = parent / unused_name(safe_name(name), taken)
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
