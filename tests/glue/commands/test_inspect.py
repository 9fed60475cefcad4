import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from obspy import Trace

from lightning_app.glue.commands import main
from tests.stations import X, Y, Z, counts, saved

TIME_S = np.arange(1000) * 0.01
SINE = np.sin(2 * np.pi * 2 * TIME_S + 0.3)


@pytest.fixture
def table(tmp_path):
    """Ten rows absent, and a hundred filled with zeros."""
    values = np.where((TIME_S >= 4) & (TIME_S < 5), 0, SINE)
    np.savetxt(tmp_path / "a.csv", np.delete(np.c_[TIME_S, values], range(100, 110), 0), "%.2f,%.6f", header="t,acc")
    return str(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"component": "acc", "dt_s": 0.01, "samples": 1000, "units": "unknown", "pga_m_s2": None}),
        ("", {"uncovered_samples": 10, "missing_samples": 110, "clipped_samples": 0}),
        ("--units gal", {"units": "m/s2", "pga_m_s2": pytest.approx(0.01, rel=1e-3)}),
        ("--units m/s", {"units": "m/s", "pga_m_s2": None}),
        ("--no-detect", {"missing_samples": 10}),
        ("--no-detect --fill-value 0", {"missing_samples": 110}),
        ("--missing 0.07:0.29 --missing 9:", {"uncovered_samples": 10, "missing_samples": 232}),
        ("--start 2 --end 4.5 --missing 3:4", {"samples": 250, "uncovered_samples": 0, "missing_samples": 100}),
        ("--clip -0.6:0.8", {"rails": [-0.6, 0.8], "missing_samples": 110}),
        ("--clip -6e-1:", {"rails": [-0.6, None]}),
        ("--clip 0.5 --units gal", {"rails": [-0.005, 0.005]}),
    ],
)
def test_json_follows_the_reading_options(table, capsys, options, expected):
    assert main(["inspect", table, "--json", *options.split()]) == 0
    (channel,) = json.loads(capsys.readouterr().out)
    assert {key: channel[key] for key in expected} == expected


def test_the_peak_of_a_raw_recording_is_taken_about_its_mean(tmp_path, capsys):
    Trace(1 + 0.01 * SINE, {"delta": 0.01}).write(str(tmp_path / "z.sac"), "SAC")
    main(["inspect", str(tmp_path / "z.sac"), "--units", "g", "--json"])
    assert json.loads(capsys.readouterr().out)[0]["pga_m_s2"] == pytest.approx(0.0980665, rel=1e-3)


def test_one_bad_file_gets_one_line_and_the_rest_are_shown(table, capsys):
    assert main(["inspect", "absent.csv", table]) == 1
    out, error = capsys.readouterr()
    assert error == "gapspec inspect: absent.csv: no such file or directory; check the path\n"
    assert (
        "1,000 samples at 100 Hz" in out and "unknown units" in out and "100 samples filled with zeros (4:5 s)" in out
    )


def test_torch_is_not_imported(table):
    code = "import sys; from lightning_app.glue.commands import main; sys.exit(main() or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, "inspect", table], capture_output=True).returncode == 0


def test_other_files_of_the_instrument_are_evidence(tmp_path, capsys):
    for code, motion in (("HNE", X / 100), ("HNN", Y), ("HNZ", Z)):
        saved(tmp_path, counts(motion), code)
    assert main(["inspect", str(tmp_path), "--json"]) == 0
    assert [len(channel["faults"]) for channel in json.loads(capsys.readouterr().out)] == [1, 0, 0]


@pytest.mark.parametrize("command", ["inspect", "reconstruct --flatfile-only --jobs 1 --out out"])
@pytest.mark.parametrize("cut", [False, True])
def test_a_cut_record_in_an_archive_is_a_failure_and_a_note_is_not(tmp_path, monkeypatch, capsys, command, cut):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile("download.zip", "w") as archive:
        archive.writestr("README.txt", "Thank you for your order.")
        archive.write(saved(tmp_path, counts(X), "HNE"), "east.mseed")
        archive.writestr("north.mseed", saved(tmp_path, counts(Y), "HNN").read_bytes()[: -100 if cut else None])
    assert main([*command.split(), "download.zip"]) == cut
    out, error = capsys.readouterr()
    assert ("north.mseed: the file is cut short" in error) == cut
    assert "HNE" in (out if command == "inspect" else (tmp_path / "out/summary.csv").read_text())
