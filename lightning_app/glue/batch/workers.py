"""Running tasks in this process or in several, so that no task's failure costs another's result."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Self, TypeVar

from lightning_app.numerics.errors import InputError

T = TypeVar("T")


def reason(error: Exception) -> str:
    """One line for the user."""
    if isinstance(error, BrokenProcessPool):
        return "its process was killed, perhaps for want of memory; try fewer --jobs or --draws"
    if isinstance(error, MemoryError):
        return "out of memory; try fewer --jobs or --draws, or a part of the record with --start and --end"
    text = str(error) if isinstance(error, InputError | OSError) else f"unexpected {type(error).__name__}: {error}"
    return " ".join(text.split())


class Workers:
    """Up to `jobs` processes, started when first needed. Each is a pool of one, since a death breaks a whole pool."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._idle: list[ProcessPoolExecutor] = []

    def __enter__(self) -> Self:
        self._others = set(multiprocessing.active_children())
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type:  # Ctrl-C must not wait for a long record
            for child in set(multiprocessing.active_children()) - self._others:
                child.kill()
                child.join()
        for pool in self._idle:
            pool.shutdown()

    def run(self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> Iterator[tuple[int, T | Exception]]:
        """Yield each task's index, with its value or its error, as it ends."""
        if self.in_process(len(tasks)):
            for index, task in enumerate(tasks):
                try:
                    yield index, function(*task)
                except Exception as error:
                    yield index, error.with_traceback(None)  # whose frames hold the ensemble
            return
        waiting = list(enumerate(tasks))[::-1]
        running: dict[Future[T], tuple[int, ProcessPoolExecutor]] = {}
        while waiting or running:
            while waiting and len(running) < self.jobs:
                index, task = waiting.pop()
                pool = self._idle.pop() if self._idle else _new_pool()
                running[pool.submit(function, *task)] = index, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                failure = future.exception()
                if not isinstance(failure, BrokenProcessPool):
                    self._idle.append(pool)
                yield index, failure if isinstance(failure, Exception) else future.result()

    def in_process(self, tasks: int) -> bool:
        return min(self.jobs, tasks) <= 1


def _new_pool() -> ProcessPoolExecutor:
    # A forked child would inherit the output directory's lock, and BLAS threads in an unknown state.
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it: an orphan would write into the run that resumes."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # Workers keep the parent's thread count, on which rounding can depend, so their idle threads must not spin.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
