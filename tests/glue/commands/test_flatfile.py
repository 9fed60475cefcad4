"""An event's download, through `reconstruct` to flatfile.csv."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
import pytest

import lightning_app
from lightning_app.glue.commands import main
from lightning_app.writing.folder import recording
from tests.stations import GAIN, START, X, Y, Z, catalog, counts, earthquake, entry, inventory, saved, sensitivity

AXES = {"HNE": {"azimuth": 90, "dip": 0}, "HNN": {"azimuth": 0, "dip": 0}, "HNZ": {"azimuth": 0, "dip": -90}}
QUICK = ["--draws", "40", "--periods", "0.3,1,10", "--highpass", "0.2"]
OPTIONS = {"draws": 40, "periods_s": [0.3, 1, 10], "highpass_hz": 0.2}


@pytest.fixture(autouse=True)
def download(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    station("ABC", X, Y, Z)
    catalog(earthquake(), path=Path("in/event.xml"))


def station(name, *motions, gain=GAIN):
    for code, motion in zip(AXES, motions, strict=False):
        saved(Path("in"), counts(motion), code, name)
    entries = (entry(code, sensitivity(gain), **axis) for code, axis in AXES.items())
    inventory(*entries, station=name, path=Path(f"in/{name}.xml"))


def run(*arguments, out="out"):
    return main(["reconstruct", *QUICK, "--no-figures", *arguments, "--out", out])


def flatfile(path="out/flatfile.csv"):
    return pd.read_csv(path, index_col="instrument")


def shown(out="out"):
    return sorted(path.name for path in Path(out).glob("[!.]*"))


def test_motion_along_one_line_has_the_rotd_that_geometry_gives():
    station("ABC", 0.6 * X, 0.8 * X, Z)
    assert run("in", "--flatfile-only", "--damping", "0.05,0.02") == 0
    assert shown() == ["flatfile.csv", "shakemap_xx1_dat.json", "summary.csv"]
    row = flatfile().loc["XX.ABC..HN"]
    assert (row["verdict"], row["event"], row["magnitude"], row["highpass_hz"]) == ("complete", "xx1", 4.5, 0.2)
    assert row["epicentral_distance_km"] == pytest.approx(11.12, abs=0.01)
    psa = lightning_app.response_spectrum(X, 0.01, [0.3])[0]
    expected = {
        "rotd100_pga": 1.0,
        "rotd50_pga": np.sqrt(0.5),
        "rotd50_psa_0.3s": np.sqrt(0.5) * psa,
        "rotd100_psa_1s_damping_0.02": lightning_app.response_spectrum(X, 0.01, [1], 0.02)[0],
        "arias": np.pi / (2 * 9.80665) * 0.01 * (X**2).sum() / 2,
        "cav": np.sqrt(0.6 * 0.8) * 0.01 * np.abs(X).sum(),
        "vertical_pga": 0.3,
        "vertical_psa_1s": lightning_app.response_spectrum(Z, 0.01, [1])[0],
    }
    for stem, value in expected.items():
        assert row[[f"{stem}_{name}" for name in ("median", "low", "high")]].tolist() == pytest.approx(
            [value] * 3, 0.02
        )
        assert row[f"{stem}_ln_sigma"] == 0
    assert row["longest_usable_period_s"] == 4 and row.filter(like="psa_10s").isna().tolist() == [True] * 24


@pytest.mark.slow
def test_a_damaged_instrument_has_the_same_row_through_every_door():
    damage = ["--missing", "11.5:12.5"]
    assert run("in", *damage) == run("in", *damage, "--flatfile-only", out="alone") == 0
    results = lightning_app.reconstruct("in", missing=[(11.5, 12.5)], **OPTIONS)
    assert results.write("python", flatfile_only=True) == [Path("python/flatfile.csv")]
    whole = flatfile()
    assert Path("out", whole["report"].item()).is_file()
    for other in ("alone", "python"):
        pd.testing.assert_frame_equal(flatfile(f"{other}/flatfile.csv"), whole.assign(report=np.nan))
    draws = results.rotd["rotd50"].draws[:, 0, 0]
    assert whole["rotd50_psa_0.3s_ln_sigma"].item() == pytest.approx(np.log(draws).std(ddof=1), rel=1e-5)
    assert whole["rotd50_psa_0.3s_low"].item() < np.median(draws) < whole["rotd50_psa_0.3s_high"].item()


def test_what_cannot_be_trusted_or_read_has_a_reason_and_no_values():
    station("BAD", X, Y, Z, gain=1.0)
    station("ONE", X)
    Path("in/broken.csv").write_text("no numbers here")
    assert run("in", "--flatfile-only") == 1
    rows = flatfile().drop("XX.ABC..HN")
    assert rows["verdict"].to_dict() == {"XX.BAD..HN": "unreliable", "XX.ONE..HN": "complete", "broken": "failed"}
    assert rows.filter(like="_median").isna().all(axis=None) and rows["reason"].notna().all()
    assert "A peak of" in rows.loc["XX.BAD..HN", "reason"]


@pytest.mark.slow
def test_each_instrument_keeps_the_row_of_its_latest_run(capsys):
    def skipped(*arguments):
        assert run(*arguments) == 0
        return capsys.readouterr().out.count("skipped")

    assert skipped("in") == 0 and skipped("in", "--flatfile-only") == 1 and flatfile()["report"].notna().all()
    station("DEF", Y, X, Z)
    assert skipped(*map(str, Path("in").glob("*DEF*")), "--flatfile-only") == 0
    assert flatfile()["report"].notna().tolist() == [True, False]
    assert "XX.DEF..HN" in Path("out/index.html").read_text(encoding="utf-8")
    assert [skipped("in", "--flatfile-only", "--seed", "1") for _ in range(2)] == [0, 2]
    assert flatfile()["seed"].tolist() == [1, 1] and len(pd.read_csv("out/summary.csv")) == 6
    assert skipped(*map(str, Path("in").glob("*ABC*"))) == 1
    assert flatfile()["seed"].tolist() == [0, 1] and flatfile()["report"].notna().tolist() == [True, False]


def test_a_flatfile_of_the_users_is_left_alone_and_ours_is_not_read_as_a_record():
    assert run("in", "--flatfile-only", out="in") == 0
    edited = flatfile("in/flatfile.csv").copy().assign(my_site_term=1.0).to_csv()
    assert run("in", "--flatfile-only", out="in") == 0 and not Path("in/flatfile-2.csv").exists()
    Path("out").mkdir()
    Path("out/flatfile.csv").write_text(edited)
    assert run("in", "--flatfile-only") == run("in", "--flatfile-only") == 0
    assert Path("out/flatfile.csv").read_text() == edited
    assert shown() == ["flatfile-2.csv", "flatfile.csv", "shakemap_xx1_dat.json", "summary.csv"]


def test_a_failed_rerun_keeps_the_row_that_was_made_alone(monkeypatch):
    assert run("in", "--flatfile-only") == 0
    with monkeypatch.context() as patch:
        patch.setattr(recording, "_write_files", lambda *arguments: 1 / 0)
        assert run("in") == 1
    assert len(flatfile()) == 1 and flatfile().verdict.tolist() != ["complete"]
    station("DEF", X, Y, Z)
    assert run(*map(str, Path("in").glob("*DEF*")), "--flatfile-only") == 0
    assert flatfile().verdict.to_dict() == {"XX.ABC..HN": "complete", "XX.DEF..HN": "complete"}


def test_an_interrupted_rerun_leaves_the_rows_of_what_it_finished(monkeypatch):
    station("DEF", X, Y, Z)
    assert run("in", "--flatfile-only") == 0
    write_files = recording._write_files

    def until_interrupted(analysis, *arguments):
        if "DEF" in analysis.recording.instrument:
            raise KeyboardInterrupt
        write_files(analysis, *arguments)

    monkeypatch.setattr(recording, "_write_files", until_interrupted)
    assert run("in", "--highpass", "0.3", "--jobs", "1") == 130
    assert flatfile().highpass_hz.to_dict() == {"XX.ABC..HN": 0.3, "XX.DEF..HN": 0.2}


def test_an_instrument_has_a_second_row_only_for_another_part_and_the_row_says_which():
    assert run("in", "--flatfile-only") == 0
    Path("in/XX.ABC..HNZ.mseed").unlink()
    assert run("in", "--flatfile-only") == 0
    assert flatfile().components.tolist() == ["XX.ABC..HNE XX.ABC..HNN"]
    assert run("in", "--flatfile-only", "--end", "25") == 0
    assert sorted(flatfile().part.fillna("")) == ["", "end=25"]


def test_the_rows_alone_come_from_a_finished_result_whatever_files_it_has():
    assert run("in", "--export", "txt", "--export-draws", "1") == 0
    assert main(["reconstruct", "in", *QUICK, "--flatfile-only", "--out", "out"]) == 0
    assert flatfile().report.notna().all()


def test_measures_that_the_flatfile_lacks_are_refused(capsys):
    assert run("in", "--flatfile-only", "--measures", "hv") == 1
    assert "the flatfile has no --measures" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("lost", [0, 200])
def test_an_event_in_two_files_has_one_row_through_every_door(lost):
    for path in Path("in").glob("*.mseed"):
        (whole,) = obspy.read(path)
        whole.slice(endtime=START + 7.99).write(path, "MSEED")
        whole.slice(START + 8 + lost / 100).write(path.with_suffix(".next"), "MSEED")
    assert run("in", "--flatfile-only") == 0
    lightning_app.reconstruct("in", **OPTIONS).write("python", flatfile_only=True)
    pd.testing.assert_frame_equal(flatfile("python/flatfile.csv"), flatfile())
    assert flatfile()[["event", "missing_samples"]].to_numpy().tolist() == [["xx1", 3 * lost]]


def test_many_events_make_one_table_whose_records_join_the_summary():
    shutil.copytree("in", "later")
    for code, motion in zip(AXES, (X, Y, Z), strict=True):
        saved(Path("later"), counts(motion / 2), code, starttime=START + 3600)
    catalog(earthquake("xx2", 3605), path=Path("later/event.xml"))
    assert run("later", "--flatfile-only") == run("in", "later", "--flatfile-only") == 0
    joined = pd.read_csv("out/summary.csv").merge(pd.read_csv("out/flatfile.csv"), on="record", validate="m:1")
    upright = joined[joined.component.str.endswith("Z")]
    assert len(joined) == 6 and joined.event_x.tolist() == joined.event_y.tolist()
    assert dict(zip(upright.event_x, upright.pga_m_s2_median.round(2), strict=True)) == {"xx1": 0.3, "xx2": 0.15}


@pytest.mark.parametrize("flags", [["--flatfile-only"], pytest.param([], marks=pytest.mark.slow)])
def test_a_repaired_failure_leaves_one_row_now_and_later(flags):
    path = Path("in/XX.ABC..HNZ.mseed")
    content = path.read_bytes()
    assert run("in", *flags) == 0
    path.write_bytes(b"")
    assert run("in", *flags) == 1
    path.write_bytes(content)
    assert run("in", *flags, "--highpass", "5") == 0
    assert flatfile().highpass_hz.tolist() == [5]
    station("DEF", X, Y, Z)
    assert run(*map(str, Path("in").glob("*DEF*")), "--flatfile-only") == 0
    assert flatfile().highpass_hz.tolist() == [5, 0.2] and len(pd.read_csv("out/summary.csv")) == 6


def test_a_recording_that_is_downloaded_anew_or_written_again_from_python_keeps_one_row():
    assert run("in", "--flatfile-only") == 0
    for path in Path("in").glob("*.mseed"):
        obspy.read(path).slice(START + 1).write(path.with_suffix(".sac").as_posix(), "SAC")
        path.unlink()
    assert run("in", "--flatfile-only") == 0 and len(flatfile()) == 1
    for highpass_hz in (1, 2):
        lightning_app.reconstruct("in", **OPTIONS | {"highpass_hz": highpass_hz}).write("python", flatfile_only=True)
    assert flatfile("python/flatfile.csv").highpass_hz.tolist() == [2]


@pytest.mark.parametrize("name", ["ABC.xml", "event.xml"])
@pytest.mark.parametrize("pattern", ["in", "in/*.mseed"])
def test_a_broken_xml_is_one_line_and_a_failure(capsys, name, pattern):
    path = Path("in", name)
    path.write_bytes(path.read_bytes()[:-200])
    inputs = list(map(str, Path().glob(pattern)))
    for status in (lambda: run(*inputs, "--flatfile-only"), lambda: main(["inspect", *inputs])):
        assert status() == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert line.count(name) == 1 and "not readable" in line
    assert flatfile().verdict.tolist().count("failed") == 1 and len(flatfile()) == 2


@pytest.mark.parametrize("into_header", [0, 100])
def test_a_tar_that_is_cut_at_a_members_header_is_one_line_and_a_failure(capsys, into_header):
    with tarfile.open("more.tar", "w") as archive:
        archive.add("in")
    with tarfile.open("more.tar") as archive:
        cut = archive.getmembers()[-1].offset + into_header
    Path("in/more.tar").write_bytes(Path("more.tar").read_bytes()[:cut])
    assert run("in", "--flatfile-only") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "more.tar: the archive is cut short" in line


def test_our_table_is_not_read_as_a_record_once_a_spreadsheet_has_saved_it():
    assert run("in", "--flatfile-only", out="in/out") == 0
    path = Path("in/out/flatfile.csv")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert run("in", "--flatfile-only", out="in/out") == 0
    assert len(flatfile("in/out/flatfile-2.csv")) == 1
