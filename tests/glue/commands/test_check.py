import json

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.signal import lfilter

from lightning_app.glue.commands import check, main
from lightning_app.networks.checkpoints import load_imputer


@pytest.fixture
def values():
    return lfilter([1], [1, -1.2, 0.6], np.random.default_rng(0).normal(size=2000))


def checked(folder, values, *options):
    np.save(folder / "ar.npy", values)
    arguments = [str(folder / "ar.npy"), "--dt", "0.02", "--trials", "5", "--out", str(folder / "out"), *options]
    assert main(["check", *arguments]) == 0
    path = max(folder.glob("out/*/*/check.json"))
    assert imread(path.with_name("calibration.png")).std() > 0
    return json.loads(path.read_text())["checks"]


@pytest.mark.slow
def test_the_default_method_is_calibrated_on_a_gaussian_autoregression(tmp_path, values, capsys):
    checks = checked(tmp_path, values)
    assert list(checks) == ["random", "gaps"]
    printed = capsys.readouterr().out
    for one in checks.values():
        assert 0.92 <= one["samples"]["coverage"] <= 0.98
        assert f"{one['samples']['coverage']:.1%}" in printed
    errors = checks["random"]["samples"]["errors"]
    assert errors["mean"] < errors["linear_fill"] < errors["zero_fill"]


@pytest.mark.slow
def test_narrowed_bands_are_exposed_on_a_record_with_gaps(tmp_path, values, monkeypatch, capsys):
    class Narrowed:
        def fill(self, *arguments):
            return [(fills + fills.mean(axis=0)) / 2 for fills in load_imputer("default").fill(*arguments)]

    values[500:560] = values[1200:1230] = np.nan
    assert checked(tmp_path, values, "--trials", "10")["alike"]["samples"]["verdict"] == "holds"
    monkeypatch.setattr(check.Drawing, "network", Narrowed())
    assert checked(tmp_path, values)["alike"]["samples"]["coverage"] < 0.8
    assert "too narrow" in capsys.readouterr().out


def test_a_missing_file_gets_one_line(tmp_path, capsys):
    assert main(["check", str(tmp_path / "absent.csv")]) == 1
    assert capsys.readouterr().err.count("\n") == 1


def test_a_check_replaces_neither_an_earlier_one_nor_a_users_file(tmp_path, values):
    mine = tmp_path / "out/ar/channel/calibration.png"
    mine.parent.mkdir(parents=True)
    mine.write_text("precious")
    for seed in "12":
        checked(tmp_path, values[:300], *f"--method dense --pattern gaps --trials 1 --draws 40 --seed {seed}".split())
    assert mine.read_text() == "precious"
    assert [json.loads(path.read_text())["seed"] for path in sorted(tmp_path.rglob("check.json"))] == [1, 2]


@pytest.mark.slow
def test_each_channel_gets_its_own_kind_of_damage_and_a_dead_one_is_left_out(tmp_path, values, capsys):
    table = np.column_stack([np.arange(300) * 0.02, values[:300], values[300:600], np.zeros(300)])
    table[100:110, 1] = np.nan
    np.savetxt(tmp_path / "three.csv", table, delimiter=",", header="time_s,a,b,c", comments="")
    options = f"--method dense --trials 1 --draws 40 --no-detect --out {tmp_path}"
    assert main(["check", str(tmp_path / "three.csv"), *options.split()]) == 0
    found = {path.parent.name: list(json.loads(path.read_text())["checks"]) for path in tmp_path.rglob("check.json")}
    assert found == {"a": ["alike"], "b": ["random", "gaps"]}
    assert "Left out: c has no varying" in capsys.readouterr().out
