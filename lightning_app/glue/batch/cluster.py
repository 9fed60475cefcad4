"""Tasks on a dask.distributed cluster, which gives a dead worker's tasks to the others."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from lightning_app.records import InputError

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

GONE = "the scheduler has gone; what is finished stays, so run the command again"


@contextmanager
def connected(address: str) -> Iterator["Client"]:
    if not find_spec("distributed"):
        raise InputError('--scheduler needs Dask; in a clone of gapspec, run pip install ".[cluster]"')
    from distributed import Client

    with ExitStack() as stack:
        # Dask logs a lost connection with a traceback, and `run` says all that the user needs.
        for log in map(logging.getLogger, ("distributed", "distributed.client")):  # each has a level of its own
            stack.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL + 1)
        try:
            client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
        stack.callback(client.close)
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}", file=sys.stderr)
        yield client


def run(client: "Client", calls: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T | Exception]]:
    from distributed import KilledWorker, as_completed
    from distributed.comm import CommClosedError

    try:
        indices = {client.submit(call, pure=False): index for index, call in enumerate(calls)}
    except Exception as error:
        if client.status == "running":
            raise
        raise InputError(GONE) from error
    for future in as_completed(indices, loop=client.loop):
        found: T | Exception
        try:
            found = future.result()
        except KilledWorker:
            found = BrokenProcessPool()
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
                raise InputError(GONE) from error
            found = error
        index = indices.pop(future)
        future.release()  # or the death of the worker that holds the result would have the task done again
        yield index, found
