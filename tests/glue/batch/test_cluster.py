"""A real Dask scheduler and two workers, on loopback."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import LocalCluster

from lightning_app import load
from lightning_app.glue.commands import main
from tests.stations import TIME_S, quake

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("dask")
    unseen = {"dashboard_address": f"{LOOPBACK}:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, host=LOOPBACK, **unseen) as cluster:
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--host", LOOPBACK]
        command += ["--no-nanny", "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0", "--nthreads", "2"]
        cluster.processes_by_name = {
            name: subprocess.Popen([*command, "--name", name, "--local-directory", scratch]) for name in ("a", "b")
        }
        try:
            until(lambda: len(cluster.scheduler.workers) == 2)
            yield cluster
        finally:
            for process in cluster.processes_by_name.values():
                process.kill()
                process.wait()


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch, cluster):
    """In a folder that is not the workers' own."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for seed in range(4):
        np.savetxt(f"in/{seed}.txt", np.column_stack([TIME_S, quake(seed)])[1000:1500])


def until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


@pytest.mark.slow
def test_a_batch_that_loses_a_worker_gives_the_local_results(cluster):
    def kill_a_busy_worker():
        until(Path("shared/.gapspec.lock").exists)
        busy = until(lambda: [worker.name for worker in list(cluster.scheduler.workers.values()) if worker.processing])
        cluster.processes_by_name[busy[0]].kill()

    command = ["reconstruct", "in", "--units", "m/s2", "--missing", "2:2.3", "--draws", "4", "--no-figures", "--out"]
    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_a_busy_worker)
        assert main([*command, "shared", "--scheduler", cluster.scheduler_address]) == 0
        killing.result()
    assert len(cluster.scheduler.workers) == 1
    assert main([*command, "local"]) == 0
    for name in ("summary.csv", "flatfile.csv", "3/summary.json"):
        assert Path("shared", name).read_bytes() == Path("local", name).read_bytes()
    results = [sorted(Path(out).rglob("result.nc")) for out in ("shared", "local")]
    assert len(results[0]) == 4
    for there, here in zip(*results, strict=True):
        np.testing.assert_array_equal(load(there).ensemble, load(here).ensemble)


@pytest.mark.slow
def test_a_study_gives_the_local_scores(cluster, monkeypatch):
    monkeypatch.setattr("lightning_app.writing.figures.study.StudyFigures.save", lambda self, out: None)
    command = ["study", "--records", "in/0.txt", "--missing", "[0.1]", "--draws", "4", "--out"]
    assert main([*command, "shared", "--scheduler", cluster.scheduler_address]) == main([*command, "local"]) == 0
    assert Path("shared/scores.csv").read_text() == Path("local/scores.csv").read_text()


@pytest.mark.slow
def test_a_scheduler_that_is_killed_gets_one_line():
    command = [sys.executable, "-m", "dask", "scheduler", "--host", LOOPBACK, "--port", "0", "--no-dashboard"]
    command += ["--dashboard-address", f"{LOOPBACK}:0", "--scheduler-file", "scheduler.json"]
    with subprocess.Popen(command) as scheduler:
        try:
            written = Path("scheduler.json")
            until(lambda: written.exists() and written.read_text().endswith("}"))
            command = [sys.executable, "-m", "lightning_app", "reconstruct", "in", "--out", "out", "--scheduler"]
            command.append(json.loads(written.read_text())["address"])
            batch = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            assert "Waiting for a worker" in batch.stderr.readline()
        finally:
            scheduler.kill()
    (line,) = batch.communicate(timeout=120)[1].splitlines()
    assert batch.returncode == 1 and "the scheduler has gone" in line


def test_an_address_at_which_there_is_no_scheduler_gets_one_line(capsys):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind((LOOPBACK, 0))
        address = f"tcp://{LOOPBACK}:{deaf.getsockname()[1]}"
        assert main(["reconstruct", "in", "--out", "out", "--scheduler", address]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"no Dask scheduler answers at {address}" in line
