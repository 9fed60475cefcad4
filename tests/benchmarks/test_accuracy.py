import numpy as np
import pandas as pd
import pytest

import accuracy
from harness import gibbs
from harness.cases import SUITES, cases
from harness.scores import QUANTITIES, scores
from tests.made_up import small_earthquake


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A station, a borehole, a sea state, and a record with a gap."""
    folder = tmp_path_factory.mktemp("records")
    rows = np.transpose([small_earthquake(seed)[600:1800] for seed in range(3)])
    tables = {
        "station": (0.01, pd.DataFrame(rows, columns=["up", "north", "east"])),
        "borehole": (0.01, pd.DataFrame(rows[:, :2], columns=["base", "top"])),
        "sea": (0.25, pd.DataFrame(rows[:, :1], columns=["elevation"])),
        "gappy": (0.01, pd.DataFrame(rows[:, :1], columns=["north"]).drop(range(500, 520))),
    }
    for name, (dt_s, table) in tables.items():
        table.set_axis(table.index * dt_s).to_csv(folder / f"{name}.csv", index_label="time (s)")
    with pytest.warns(UserWarning, match="1 of 4 recordings are damaged"):
        list(cases(folder, "paper", "hole"))
    return folder


def test_each_suite_takes_the_records_that_suit_it(folder):
    taken = {suite: {case.name for case in cases(folder, suite, "hole")} for suite in SUITES}
    special = {"other": {"sea"}, "stations": {"station"}, "arrays": {"borehole"}, "sites": {"borehole"}}
    assert taken == {suite: special.get(suite, {"borehole", "station"}) for suite in SUITES}


def test_the_scenarios_lose_what_their_names_say(folder):
    def first(suite, scenario):
        return next(cases(folder, suite, scenario))

    assert first("paper", "random30").lost.sum() == first("paper", "gaps30").lost.sum() == 180
    assert first("whole", "packets50").lost.mean() == pytest.approx(0.5, abs=0.2)
    assert first("whole", "late").lost[0, [0, -1]].tolist() == [True, False]
    assert first("whole", "early").lost[0, [0, -1]].tolist() == [False, True]
    assert first("stations", "hole").lost.sum(axis=1).tolist() == [100, 100, 100]
    assert first("stations", "hole1").lost.sum(axis=1).tolist() in ([100, 0, 0], [0, 100, 0])
    clipped = first("peaks", "clip20")
    assert np.abs(clipped.damaged).max() == pytest.approx(0.2 * np.abs(clipped.truth).max())


def test_the_truth_scores_nothing_and_changed_observations_are_refused(folder):
    case = next(cases(folder, "stations", "hole"))
    perfect = scores(case, np.array([case.truth] * 2))
    assert {value for key, value in perfect.items() if key.endswith("cover")} == {1}
    assert max(value for key, value in perfect.items() if key.endswith("crps")) < 1e-9
    with pytest.raises(ValueError, match="change observed samples"):
        scores(case, 1.001 * case.truth[None])


@pytest.mark.slow
def test_a_run_scores_every_quantity_and_a_rerun_pays_for_no_rival(folder, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(gibbs, "BURN_IN", 10)
    command = f"{folder} --scenarios long/hole stations/random10 sites/random10 --every 2 --masks 1 --draws 8".split()
    command += ["--cache", str(tmp_path / "rivals.jsonl"), "--csv", str(tmp_path / "scores.csv")]
    accuracy.main(command)
    first, means = capsys.readouterr().out, pd.read_csv(tmp_path / "scores.csv").groupby("method").mean(True)
    assert means[[f"{name}_crps" for name in QUANTITIES]].notna().all(axis=None)
    assert means.samples_crps["zero_fill"] == pytest.approx(1, abs=0.02)
    assert means.samples_crps[["default", "gibbs"]].max() < 0.3

    monkeypatch.delattr(gibbs, "sample")
    accuracy.main(command)
    assert capsys.readouterr().out == first


def test_an_unknown_scenario_is_one_line(folder):
    with pytest.raises(SystemExit, match="no scenario paper/melt"):
        accuracy.main([str(folder), "--scenarios", "paper/melt"])
