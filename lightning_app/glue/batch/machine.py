"""What a machine has room for, and what makes a task run alike in any process."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

import lightning_app
from lightning_app.records import InputError
from lightning_app.records.errors import SPELLING, Spelling, spelled

T = TypeVar("T")

JOB_BYTES = 2 * 2**30  # enough for a day of samples
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ONE_AT_A_TIME = threading.Lock()  # a cluster's worker may have several threads, and Matplotlib's style is global


def spare_jobs() -> int:
    """How many processes can work beside this one, with a core and enough memory each."""
    import psutil
    from joblib import cpu_count  # which heeds a container's quota

    limits = [path.read_text().strip() for path in _CONTAINER_LIMITS if os.access(path, os.R_OK)]
    memory_bytes = min([psutil.virtual_memory().available, *(int(limit) for limit in limits if limit.isdigit())])
    return max(0, min(cpu_count(), memory_bytes // JOB_BYTES) - 1)


@contextmanager
def one_thread() -> Iterator[None]:
    """For the numerical libraries that are loaded, and through the environment for those that are yet to be."""
    with ExitStack() as undo:
        undo.callback(os.environ.update, {name: os.environ[name] for name in _THREAD_COUNTS if name in os.environ})
        for name in _THREAD_COUNTS:
            os.environ[name] = "1"
            undo.callback(os.environ.pop, name, None)  # an abandoned run may be cleared up in between
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        with threadpool_limits(1):
            yield


@dataclass(frozen=True)
class Surroundings:
    """Those of the command, for another process to take on."""

    threaded: bool
    spelling: Spelling = field(default_factory=SPELLING.get)
    folder: Path = field(default_factory=Path.cwd)
    version: str = field(default_factory=lambda: lightning_app.__version__)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        if self.version != lightning_app.__version__:
            raise InputError(f"a worker has gapspec {lightning_app.__version__}; install {self.version} there too")
        if not self.folder.is_dir():
            raise InputError(f"a worker cannot see {self.folder}; run the command on the disk that the cluster shares")
        with _ONE_AT_A_TIME, chdir(self.folder), spelled(self.spelling), ExitStack() as stack:
            if not self.threaded:
                stack.enter_context(one_thread())
            return function(*arguments)
