"""Tasks on a dask.distributed cluster, which gives a dead worker's tasks to the others."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

from lightning_app.records import InputError

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")


def connect(address: str) -> "Client":
    if not find_spec("distributed"):
        raise InputError('--scheduler needs Dask; in a clone of gapspec, run pip install ".[cluster]"')
    from distributed import Client

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    if not client.nthreads():
        print(f"Waiting for a worker to join {address}", file=sys.stderr)
    return client


def run(client: "Client", calls: Sequence[Callable[[], T]]) -> Iterator[tuple[int, T | Exception]]:
    from distributed import KilledWorker, as_completed

    indices = {client.submit(call, pure=False): index for index, call in enumerate(calls)}
    for future in as_completed(indices, loop=client.loop):
        found: T | Exception
        try:
            found = future.result()
        except CancelledError as error:
            raise InputError("the scheduler has gone; what is finished stays, so run the command again") from error
        except KilledWorker:
            found = BrokenProcessPool()
        except Exception as error:
            found = error
        index = indices.pop(future)
        future.release()  # or the death of the worker that holds the result would have the task done again
        yield index, found
