import os
from types import SimpleNamespace

import joblib
import psutil
import pytest

from lightning_app.glue.batch import machine
from lightning_app.glue.batch import workers as module
from lightning_app.glue.batch.workers import Workers, reason

THREADS = "__import__('numpy') and max(each['num_threads'] for each in __import__('threadpoolctl').threadpool_info())"


def test_a_task_that_fails_or_whose_process_dies_costs_no_other():
    # A built-in, because a new process cannot import this file.
    tasks = ["__import__('os')._exit(9)", "1 + 1", "1 / 0", "__import__('os')._exit(9)", "2 + 2"]
    with Workers(2) as workers:
        found = dict(workers.run(eval, [(task,) for task in tasks]))
    assert (found[1], found[4]) == (2, 4)
    assert "ZeroDivisionError" in reason(found[2])
    assert "killed" in reason(found[0]) and "killed" in reason(found[3])


def test_short_work_stays_in_this_process():
    with Workers() as workers:
        assert {pid for _, pid in workers.run(os.getpid, [()] * 20)} == {os.getpid()}


def test_other_cores_join_in_long_work(monkeypatch, tmp_path):
    monkeypatch.setattr(module, "ALONE_CPU_S", 0.0)
    monkeypatch.setattr(module, "spare_jobs", lambda: 1)
    # Each task waits for the other to begin.
    meet = f"""
import os, time
open({str(tmp_path)!r} + f"/{{os.getpid()}}", "w").close()
deadline = time.monotonic() + 120
while len(os.listdir({str(tmp_path)!r})) < 2 and time.monotonic() < deadline:
    time.sleep(0.01)
"""
    with Workers() as workers:
        assert dict(workers.run(exec, [(meet, {}), (meet, {})])) == {0: None, 1: None}
    assert len(list(tmp_path.iterdir())) == 2 and (tmp_path / str(os.getpid())).exists()


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_task_has_one_thread_wherever_it_runs(monkeypatch, jobs):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "2")
    with Workers(jobs) as workers:
        assert dict(workers.run(eval, [(THREADS,)] * 2)) == {0: 1, 1: 1}
    assert os.environ["OMP_NUM_THREADS"] == "2"


@pytest.mark.parametrize(
    ("free_gb", "limit", "spare"), [(64, "max", 7), (7, "max", 2), (64, str(2**32), 1), (1, "max", 0)]
)
def test_jobs_fit_the_cores_and_the_memory(monkeypatch, tmp_path, free_gb, limit, spare):
    (tmp_path / "limit").write_text(f"{limit}\n")
    monkeypatch.setattr(machine, "_CONTAINER_LIMITS", [tmp_path / "limit", tmp_path / "absent"])
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free_gb * 2**30))
    assert machine.spare_jobs() == spare
