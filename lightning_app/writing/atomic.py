"""Writing a file or a folder whole or not at all."""

import errno
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

BEGUN = "begun"  # marks a scratch folder that nobody has cleared away


class DiskFull(OSError):
    """Nothing more can be written, so a batch stops."""


@contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder that takes the place of `target` if the block succeeds."""
    # Beside the target, since a rename is atomic only within one file system. Not by `tempfile`, whose folders are
    # for their owner alone, which on Windows goes for all that is made in them, wherever it is then moved.
    scratch = target.parent / f".partial-{secrets.token_hex(6)}"
    draft, old = scratch / "new" / target.name, scratch / "old"
    try:
        draft.parent.mkdir(parents=True)
        (scratch / BEGUN).touch()
        yield draft
        # A cluster's task outlives an interrupted command, and would put what it wrote since in place of the whole.
        if not (scratch / BEGUN).exists():
            raise OSError(f"{target} was not written, since its run was interrupted")
        _swap(draft, target, old)
    except OSError as error:
        if isinstance(error, DiskFull) or error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(f"the disk is full, so {target} was not written; make room and run again") from error
        raise
    finally:
        if target.exists() or not old.exists():  # else it holds the only copies
            shutil.rmtree(scratch, ignore_errors=True)


def _swap(draft: Path, target: Path, old: Path) -> None:
    try:
        if draft.is_dir() and target.is_dir():
            target.rename(old)
        draft.replace(target)
    except PermissionError as error:  # Windows neither replaces an open file nor moves a folder that holds one
        what = "a file in it" if draft.is_dir() else "it"
        raise PermissionError(
            f"{target} cannot be replaced: {what} is open in another program, or protected; close it and run again"
        ) from error
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
