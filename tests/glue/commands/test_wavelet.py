"""--wavelet, and `wavelet=` in `reconstruct`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lightning_app
from lightning_app.glue.commands import main

VALUES = np.random.default_rng(0).normal(size=300)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("record.npy", np.where(np.arange(300) // 10 == 12, np.nan, VALUES))


def run(*options):
    return main(["reconstruct", "record.npy", "--dt", "0.02", "--draws", "4", "--no-figures", "--out", "out", *options])


@pytest.mark.slow
def test_the_wavelet_is_used_and_stored_and_a_rerun_with_another_is_not_skipped():
    for wavelet, options in [(None, []), ("cmor10-1", ["--wavelet", "cmor10-1"])]:
        assert run(*options) == 0
        result = lightning_app.load(next(Path("out").rglob("result.nc")))
        expected = lightning_app.epsd(result.ensemble, 0.02, wavelet=wavelet).density.mean(axis=0)
        assert result.wavelet == wavelet
        for each in (result, replace(result)):  # as stored, and computed again
            np.testing.assert_allclose(each.epsd.mean, expected, rtol=1e-4, atol=1e-9)


def test_new_motions_do_not_depend_on_the_wavelet():
    plain, other = (lightning_app.reconstruct(VALUES, dt_s=0.02, wavelet=name) for name in (None, "cgau2"))
    assert not np.allclose(other.epsd.mean, plain.epsd.mean, rtol=0.1)
    np.testing.assert_allclose(lightning_app.generate(other, 2), lightning_app.generate(plain, 2), atol=1e-4)


def test_a_bad_wavelet_gets_one_line_before_any_work(capsys):
    assert run("--wavelet", "mexh") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "is real" in line and not Path("out").exists()
