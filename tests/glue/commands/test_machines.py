"""Full disks, old encodings and the ways of Windows."""

import errno
import io
import os
import stat
import sys
from pathlib import Path

import numpy as np
import pytest

from lightning_app import load
from lightning_app.glue.commands import COMMANDS, main
from tests.stations import TIME_S, quake

NAME = "Kahramanmaraş"


@pytest.fixture(autouse=True)
def records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a", "b", "c", NAME]):
        np.savetxt(f"{name}.txt", np.column_stack([TIME_S, quake(seed)])[1000:1500])


def run(*arguments):
    return main(["reconstruct", *arguments, "--units", "m/s2", "--periods", "1", "--no-figures", "--out", "out"])


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_full_disk_stops_the_batch_with_one_line_and_leaves_results_whole(monkeypatch, capsys):
    assert run("b.txt") == 0
    earlier, write = contents("out/b"), Path.write_bytes

    def until_full(path, content):
        if Path("out/a").exists():
            write(path, content[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", until_full)
    assert run("a.txt", "b.txt", "c.txt", "--seed", "1") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "the disk is full" in line and str(Path("out/b")) in line
    assert contents("out/b") == earlier and load(next(Path("out/a").rglob("result.nc"))).seed == 1
    assert [path.name for path in sorted(Path("out").glob("*/"))] == ["a", "b"]
    assert len(Path("out/summary.csv").read_text().splitlines()) == 3


def test_a_write_that_the_system_refuses_does_not_crash_the_process(capsys):
    resource = pytest.importorskip("resource")
    assert run("a.txt") == 0
    earlier, limits = contents("out/a"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, limits[1]))  # too little for result.nc, enough for the tables
    try:
        status = run("a.txt", "--seed", "1")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (line,) = capsys.readouterr().err.splitlines()
    assert status == 1 and "too large" in line and contents("out/a") == earlier


@pytest.fixture
def cp1252(monkeypatch):
    """Called within the test, since pytest puts its own streams back before each."""

    def redirect():
        stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
        monkeypatch.setattr(sys, "stdout", stream)
        return stream.buffer

    return redirect


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_can_print_any_letter_where_output_is_cp1252(cp1252, monkeypatch, command):
    shown = cp1252()
    module = f"lightning_app.glue.commands.{COMMANDS[command][0]}"
    monkeypatch.setattr(f"{module}.main", lambda *arguments: print("δ ş") or 0)
    assert main([command]) == 0 and shown.getvalue().strip() == rb"\u03b4 \u015f"


def test_a_turkish_name_does_not_stop_a_batch_or_a_study(cp1252, monkeypatch):
    shown = cp1252()
    assert run(f"{NAME}.txt", "a.txt") == 0 and NAME in Path("out/summary.csv").read_text(encoding="utf-8")
    monkeypatch.setattr("lightning_app.writing.figures.study.StudyFigures.save", lambda self, out: None)
    assert main(["study", "--records", f"{NAME}.txt", "--methods", "[zero_fill]", "--out", "study"]) == 0
    assert rb"Kahramanmara\u015f" in shown.getvalue() and b"7 of 7 cells" in shown.getvalue()


def test_control_characters_in_a_name_reach_no_table_and_no_terminal(capsys):
    Path("a.txt").rename("x\x1b[2J\x07\u202ey.txt")
    assert run("x\x1b[2J\x07\u202ey.txt") == 0
    texts = [capsys.readouterr().out, *(path.read_text(encoding="utf-8") for path in Path("out").rglob("*.csv"))]
    assert all(text.replace("\n", "").isprintable() for text in texts)
    assert "x?[2J??y" in Path("out/summary.csv").read_text()


def test_results_are_never_made_in_a_folder_for_its_owner_alone(monkeypatch):
    """On Windows such a folder's access list is inherited, and is kept when the results are moved out."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: (modes.append((str(path), mode)), mkdir(path, mode)))
    assert run("a.txt") == 0
    assert {mode for path, mode in modes if ".partial-" in path} == {0o777}
    assert stat.S_IMODE(Path("out/a").stat().st_mode) == stat.S_IMODE(Path("out").stat().st_mode)


@pytest.mark.parametrize(("held", "step"), [("summary.csv", "replace"), ("a", "rename"), ("a", "replace")])
def test_a_file_that_is_open_in_another_program_is_named_and_nothing_is_lost(monkeypatch, capsys, held, step):
    assert run("a.txt") == 0
    earlier, move = contents("out/a"), getattr(Path, step)

    def as_on_windows(source, target):
        if Path("out", held) in (source, target):
            raise PermissionError(errno.EACCES, "Access is denied")
        return move(source, target)

    monkeypatch.setattr(Path, step, as_on_windows)
    assert run("a.txt", "--seed", "0" if held == "summary.csv" else "1") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{Path('out', held)} cannot be replaced" in line and "open in another program" in line
    assert contents("out/a") == earlier
