"""Running tasks in this process, in several or on a cluster, so that no task's failure costs another's result."""

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from lightning_app.glue.batch import cluster
from lightning_app.glue.batch.machine import Surroundings, one_thread, spare_jobs
from lightning_app.records import InputError

T = TypeVar("T")

ALONE_CPU_S = 12.0  # a new process takes seconds to load its libraries, which less work than this would not repay


def reason(error: Exception) -> str:
    """One line for the user."""
    if isinstance(error, BrokenProcessPool):
        return "its process was killed, perhaps for want of memory; try fewer --jobs or --draws"
    if isinstance(error, MemoryError):
        return "out of memory; try fewer --jobs or --draws, or a part of the record with --start and --end"
    text = str(error) if isinstance(error, InputError | OSError) else f"unexpected {type(error).__name__}: {error}"
    return " ".join(text.split())


class Workers:
    """Where tasks run. Processes are started when first needed, each as a pool of one, since a death breaks a pool.

    Args:
        jobs: How many tasks to run at once. By default this process begins alone, and the other cores join in once
            the work has proved long.
        scheduler: The address of a Dask scheduler, whose workers then run every task.
    """

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and (jobs < 1 or scheduler):
            raise InputError("--jobs must be at least 1, and does not go with --scheduler, whose workers are the jobs")
        self.jobs, self.scheduler = jobs, scheduler
        self._idle: list[ProcessPoolExecutor] = []
        self._starting, self._ended = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        self._others = set(multiprocessing.active_children())
        self._connection = ExitStack()
        self._client = self._connection.enter_context(cluster.connected(self.scheduler)) if self.scheduler else None
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        with self._starting:
            self._ended.set()
        if error_type:  # Ctrl-C must not wait for a long record
            for child in set(multiprocessing.active_children()) - self._others:
                child.kill()
                child.join()
        for pool in self._idle:
            pool.shutdown()
        self._connection.close()

    def run(
        self, function: Callable[..., T], tasks: Sequence[tuple[Any, ...]], threaded: bool = False, **here: Any
    ) -> Iterator[tuple[int, T | Exception]]:
        """Yield each task's index, with its value or its error, as it ends.

        Args:
            function: Called with each of `tasks`, and with the keywords `here` as well if that is in this process.
            threaded: Leave the cores to each task's libraries. Otherwise a task has one thread wherever it runs,
                since rounding can depend on their number.
        """
        surroundings = Surroundings(threaded)
        calls = [partial(surroundings.call, function, *task) for task in tasks]
        if self._client:
            yield from cluster.run(self._client, calls)
            return
        waiting, results = deque(enumerate(calls)), SimpleQueue[tuple[int, Any]]()
        jobs = min(self.jobs or 1, len(tasks))
        with ExitStack() as stack:
            stack.callback(waiting.clear)
            if not threaded:
                stack.enter_context(one_thread())
            if jobs > 1:
                self._serve(jobs, waiting, results)
            elif self.jobs is None and not threaded:
                threading.Thread(target=self._join_in, args=(waiting, results), daemon=True).start()
            for _ in tasks:
                if jobs == 1 and results.empty() and (taken := _take(waiting)):
                    yield taken[0], attempt(partial(function, *tasks[taken[0]], **here))
                else:
                    yield results.get()

    def _join_in(self, waiting: deque, results: SimpleQueue) -> None:
        start_s = time.process_time()
        while waiting and time.process_time() - start_s < ALONE_CPU_S:
            time.sleep(0.2)
        if waiting:
            self._serve(min(spare_jobs(), len(waiting)), waiting, results)

    def _serve(self, processes: int, waiting: deque, results: SimpleQueue) -> None:
        """Have each process take the next task whenever it is free."""

        def feed() -> None:
            while taken := _take(waiting):
                results.put((taken[0], attempt(partial(self._in_another_process, taken[1]))))

        for _ in range(processes):
            threading.Thread(target=feed, daemon=True).start()

    def _in_another_process(self, call: Callable[[], T]) -> T:
        with self._starting:
            if self._ended.is_set():
                raise BrokenProcessPool
            pool = self._idle.pop() if self._idle else _new_pool()
            future: Future[T] = pool.submit(call)
        if not isinstance(future.exception(), BrokenProcessPool):
            self._idle.append(pool)
        return future.result()


def _take(waiting: deque[T]) -> T | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def attempt(call: Callable[[], T]) -> T | Exception:
    try:
        return call()
    except SystemExit as error:
        if threading.current_thread() is threading.main_thread():
            raise
        return BrokenProcessPool(error)
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # which hold the ensemble
        return error


def _new_pool() -> ProcessPoolExecutor:
    # A forked child would inherit the output directory's lock, and BLAS threads in an unknown state.
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_follow_parent)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it: an orphan would write into the run that resumes."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
