"""The one way in which loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

# Sums may be reordered, which lets them use vector instructions. NaN and infinity keep their meaning.
_jit = partial(numba.njit, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, compiled on first use. The machine code is kept on disk if there is anywhere to write it."""
    try:
        return _jit(cache=True)(function)
    except RuntimeError:  # a read-only installation and no home folder, as in a container
        return _jit()(function)
