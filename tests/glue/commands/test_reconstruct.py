import csv
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import obspy
import pytest
from scipy import signal

from lightning_app import load, read
from lightning_app.glue.commands import main

QUICK = ["--draws", "4", "--no-figures", "--periods", "0.2", "1"]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def motion(seed=0, gap=True):
    values = signal.lfilter([1], [1, -1.2, 0.7], np.random.default_rng(seed).standard_normal(400))
    values[200 : 230 if gap else 0] = np.nan
    return values


def table(path, columns=None):
    columns = columns or {"acc": motion(gap=False)}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    rows = np.column_stack([np.arange(400) * 0.02, *columns.values()])
    np.savetxt(path, rows, "%.6f", ",", header=",".join(["time", *columns]), comments="")


def sac(path, values, **header):
    obspy.Trace(values, {"delta": 0.02, "station": "ST", "starttime": "2020-01-01", **header}).write(path, "SAC")


def run(*arguments, out="out"):
    return main(["reconstruct", *arguments, "--out", out, *QUICK])


def rows(path="out/summary.csv"):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def results(out="out"):
    return {path.relative_to(out).as_posix(): path.stat().st_mtime_ns for path in Path(out).rglob("result.nc")}


@pytest.mark.slow
def test_one_file_gives_the_documented_folder_and_every_output_agrees(capsys):
    table("foo.csv", {"acc": motion()})
    options = ["--units", "gal", "--draws", "40", "--seed", "3", "--periods", "1,0.2", "--damping", "0.05", "0.02"]
    options.append("--export-recorded")
    assert main(["reconstruct", "foo.csv", "--out", "out", *options, "--export", "txt", "--export-draws", "2"]) == 0
    home = Path("out/foo/acc")
    result = load(home / "result.nc")
    assert result.ensemble.shape == (40, 400) and result.seed == 3
    np.testing.assert_allclose(result.ensemble[7, :200], motion()[:200] / 100, atol=1e-8)
    np.testing.assert_allclose(np.loadtxt(home / "txt/reconstructed_001.txt"), result.ensemble[1], rtol=1e-9)
    assert len(list(home.glob("txt/*.txt"))) == 2 and (home / "psd.png").exists()

    pga = np.abs(result.acceleration(result.ensemble)).max(axis=1)
    (channel,) = json.loads(Path("out/foo/summary.json").read_text())["channels"]
    stated = (
        channel["measures"]["pga"]["median"],
        rows(home / "measures.csv")[0]["median"],
        rows()[0]["pga_m_s2_median"],
    )
    assert [float(value) for value in stated] == pytest.approx([np.median(pga)] * 3)
    assert float(rows(home / "measures.csv")[0]["median_g"]) == pytest.approx(np.median(pga) / 9.80665)
    assert channel["filled_spans_s"] == [[4.0, 4.58]]
    psa = {(row["damping"], row["period_s"]): float(row["high"]) for row in rows(home / "response_spectrum.csv")}
    assert len(psa) == 4 and psa["0.02", "1.0"] == result.response.band.high[0, 1]
    assert [row["sample"] for row in rows(home / "record.csv")][199:201] == ["observed", "missing"]

    printed = capsys.readouterr().out
    assert all(line in printed for line in channel["verdict_text"])
    assert channel["verdict_text"][0] in Path("out/foo/report.html").read_text()


def test_files_of_one_record_share_a_report_and_give_rotd():
    for seed, code in enumerate(["HNE", "HNN", "HNZ"]):
        sac(f"ST.{code}.sac", motion(seed, gap=False), channel=code)
    assert run(".", "--units", "m/s2", "--missing", "4:4.5") == 0
    summary = json.loads(Path("out/ST/summary.json").read_text())
    assert len(summary["channels"]) == len(summary["provenance"]["inputs"]) == 3
    assert [component[-1] for component in summary["rotd"]["components"]] == ["E", "N"]
    largest = np.max([channel["response_spectrum"]["median"] for channel in summary["channels"][:2]], axis=0)
    assert np.all(summary["rotd"]["rotd100"]["median"] >= 0.999 * largest)

    whole = results()
    assert run("ST.HNE.sac", "--units", "m/s2") == 0  # one of them alone must not replace the three
    assert results().items() > whole.items() and len(rows()) == 1  # but a channel has one row
    assert run(".", "--units", "m/s2", "--missing", "4:4.5") == 0
    assert results().items() > whole.items() and len(rows()) == 3


def test_a_velocity_sensor_is_exported_as_acceleration_for_structures_and_as_recorded_otherwise():
    phase = 2 * np.pi * np.arange(400) * 0.02
    velocity = np.sin(phase) * np.hanning(400)
    table("v.csv", {"ground": velocity})
    assert run("v.csv", "--units", "m/s", "--quantity", "velocity", "--export", "at2,mseed", "--export", "txt") == 0
    home = Path("out/v/ground")
    for values in (read(home / "at2/reconstructed_000.at2")[0].values, np.loadtxt(home / "txt/reconstructed_000.txt")):
        np.testing.assert_allclose(values, np.gradient(velocity, 0.02), atol=0.03)
    np.testing.assert_allclose(obspy.read(str(home / "mseed/*000.mseed"))[0].data, velocity, atol=1e-6)


def test_a_bad_file_channel_or_export_loses_nothing_else(capsys):
    nearly_empty = np.where(np.arange(400) < 5, motion(), np.nan)
    table("in/mixed.csv", {"bad": nearly_empty, "good": motion()})
    table("in/hopeless.csv", {"bad": nearly_empty})
    Path("in/broken.csv").write_text("no numbers here")
    for _ in range(2):  # a rerun that skips the record still tells of its failures
        assert run("in", "--export", "at2,txt") == 1
        assert len(capsys.readouterr().err.splitlines()) == 4
        assert [(row["record"], row["component"], row["status"]) for row in rows()] == [
            ("broken", "", "failed"),
            ("hopeless", "bad", "failed"),
            ("mixed", "bad", "failed"),
            ("mixed", "good", "not exported"),
        ]
    assert list(results()) == ["mixed/good/result.nc"] and Path("out/mixed/good/txt").is_dir()
    assert "too few" in Path("out/mixed/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "no such file"),
        (["empty"], "no files"),
        (["a.csv", "--method", "lsmt"], "lstm"),
        (["a.csv", "--draws", "0"], "draws"),
        (["a.csv", "--jobs", "0"], "--jobs"),
        (["a.csv", "--damping", "5"], "damping"),
        (["a.csv", "--export", "xls"], "at2"),
        (["a.csv", "--out", "a.csv"], "is a file"),
        (["a.csv", "--out", "a.csv/below"], "is a file"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(capsys, arguments, cause):
    table("a.csv")
    Path("empty").mkdir()
    assert main(["reconstruct", "--out", "out", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("out").exists()


@pytest.mark.slow
def test_a_rerun_redoes_only_what_changed():
    table("in/a.csv")
    table("in/b.csv")
    run("in")
    first = results()
    shutil.move("in", "moved")
    run("moved")
    assert results() == first and "moved" in rows()[0]["file"]
    table("moved/b.csv", {"acc": motion(1, gap=False)})
    run("moved")
    assert [results()[name] == first[name] for name in sorted(first)] == [True, False]
    Path("out/a/report.html").unlink()
    run("moved")
    assert Path("out/a/report.html").exists()
    run("moved", "--seed", "1")
    assert [load(f"out/{name}").seed for name in results()] == [1, 1]


def test_another_channel_or_stretch_of_a_file_does_not_replace_the_first():
    table("a.csv", {"x": motion(0, gap=False), "y": motion(1, gap=False)})
    parts = [["--channel", "x"], ["--channel", "y"], ["--channel", "y", "--start", "4"]]
    for seed in "01":
        assert [run("a.csv", *part, "--seed", seed) for part in parts] == [0, 0, 0]
    found = [(row["folder"], int(row["samples"]), row["seed"]) for row in rows()]
    assert sorted(found) == [("a-2/y", 400, "1"), ("a-3/y", 200, "1"), ("a/x", 400, "1")]


def test_too_few_draws_are_not_passed_off_as_a_95_percent_interval(capsys):
    table("a.csv", {"acc": motion()})
    assert run("a.csv", "--units", "gal", "--periods", "1") == 0
    assert "(range of the draws: " in capsys.readouterr().out
    page = Path("out/a/report.html").read_text()
    assert ">Range of the draws<" in page and not re.search(">95% (band|interval)<", page)


def test_inputs_with_one_name_keep_their_own_folders_within_and_across_runs():
    for seed, path in enumerate(["a/x.csv", "b/x.csv", "c/X.csv"]):
        table(path, {"acc": motion(seed, gap=False)})
    run("c/X.csv", "b/x.csv")
    run("a/x.csv")
    before = results()
    run("a", "b", "c")
    assert results() == before and sorted(row["folder"] for row in rows()) == ["X-2/acc", "x-3/acc", "x/acc"]
    for row in rows():
        np.testing.assert_array_equal(load(f"out/{row['folder']}").record.values, read(row["file"])[0].values)


@pytest.mark.parametrize("out", ["in", "in/results"])
def test_output_inside_the_input_folder_is_not_read_back_and_overwrites_nothing(out):
    inputs = ["in/foo/foo.csv", "in/summary.csv"]
    for path in inputs:
        table(path)
    content = Path(inputs[0]).read_bytes()
    assert run("in", out=out) == run("in", "--seed", "1", out=out) == 0
    assert len(results(out)) == 2
    assert [Path(path).read_bytes() for path in inputs] == [content] * 2


def test_replacing_a_result_removes_only_what_gapspec_wrote():
    table("a.csv")
    run("--export", "txt,sac", "a.csv")
    mine = {"notes.txt": "1", "acc/txt/model.tcl": "2", "plots/deep/p.png": "3", "acc/psd.csv": "edited"}
    for name, text in mine.items():
        Path("out/a", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out/a", name).write_text(text)
    mine["acc/psd-2.csv"] = mine.pop("acc/psd.csv")
    for seed in "12":
        run("a.csv", "--seed", seed)
        assert {name: Path("out/a", name).read_text() for name in mine} == mine
    assert not Path("out/a/acc/sac").exists() and not list(Path("out/a/acc/txt").glob("*.txt"))


def test_an_export_that_is_an_input_is_not_replaced():
    table("a.csv")
    run("a.csv", "--export", "txt")
    assert run("a.csv", "out/a/acc/txt/reconstructed_000.txt", "--dt", "0.02") == 0
    assert Path("out/a/acc/txt/reconstructed_000.txt").exists()


def test_a_newer_manifest_is_refused(capsys):
    table("a.csv")
    Path("out/a").mkdir(parents=True)
    Path("out/a/.gapspec.json").write_text('{"format_version": 99}')
    assert run("a.csv") == 1 and "newer" in capsys.readouterr().err


def test_hostile_names_stay_text_and_inside_the_output_folder():
    values = motion(gap=False)
    table("in/<script>.csv", {"=1+1": values, "../x": values, "report.html": values})
    table("in/=1+1.csv")
    table("in/...csv")
    sac("in/station.sac", values, station="../../x", channel="<script>")
    assert run("in", "in/...csv", "--export", "sac", out="deep/out") == 0
    assert len(results("deep/out")) == 6
    assert sorted(map(str, [*Path().iterdir(), *Path("deep").iterdir()])) == ["deep", "deep/out", "in"]
    cells = {cell for path in Path("deep").rglob("*.csv") for row in rows(path) for cell in row.values()}
    assert {"'=1+1", "<script>", "../x"} <= cells and not [cell for cell in cells if re.match(r"[=+@]", cell)]
    page = Path("deep/out/script/report.html").read_text()
    assert "<h1>&lt;script&gt;</h1>" in page


@pytest.mark.slow
def test_a_killed_batch_resumes_and_neither_jobs_nor_order_changes_a_result():
    names = [f"{name}.csv" for name in "abcdefgh"]
    for seed, name in enumerate(names):
        table(name, {"acc": motion(seed)})
    command = [sys.executable, "-m", "lightning_app", "reconstruct", *names[::-1], "--out", "out", "--jobs", "2"]
    with subprocess.Popen([*command, *QUICK], stdout=subprocess.PIPE) as process:
        while not list(Path().glob("out/[a-h]")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
        process.communicate(timeout=60)  # the pipe closes only when the workers have ended too
    finished = {name: stamp for name, stamp in results().items() if not name.startswith(".")}
    assert 0 < len(finished) < len(names)
    assert all((folder / "report.html").exists() for folder in Path().glob("out/[a-h]"))

    assert run(*names[::-1], "--jobs", "2") == run(*names, out="serial") == 0
    assert results().items() > finished.items() and results().keys() == results("serial").keys()
    assert not list(Path("out").glob(".partial*"))
    for name in results():
        np.testing.assert_array_equal(load(f"out/{name}").ensemble, load(f"serial/{name}").ensemble)
    for name in ("summary.csv", "a/summary.json", "h/report.html"):
        assert Path("out", name).read_bytes() == Path("serial", name).read_bytes()


@pytest.mark.slow
def test_the_command_does_not_import_lightning():
    table("a.csv", {"acc": motion()})
    script = f"""
import sys
from lightning_app.glue.commands import main
assert main({["reconstruct", "a.csv", "--out", "out", *QUICK]}) == 0
assert "torch" in sys.modules and "pytorch_lightning" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_edited_table_is_kept():
    table("a.csv")
    run("a.csv")
    edited = Path("out/summary.csv").read_bytes().replace(b"complete", b"checked by hand")
    Path("out/summary.csv").write_bytes(edited)
    for seed in "12":
        run("a.csv", "--seed", seed)
    assert Path("out/summary.csv").read_bytes() == edited and rows("out/summary-2.csv")[0]["seed"] == "2"
    assert sorted(path.name for path in Path("out").glob("*.csv")) == ["flatfile.csv", "summary-2.csv", "summary.csv"]
