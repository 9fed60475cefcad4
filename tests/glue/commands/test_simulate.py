import importlib
import sys

import numpy as np
import pandas as pd
import pytest

from lightning_app.glue.commands import main
from lightning_app.glue.simulation_sets import simulations
from lightning_app.numerics.simulators import Jonswap
from lightning_app.reading.simulations import load_folder


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_set_is_what_python_gives_and_its_tables_read_back(tmp_path):
    options = ["--simulator", "Jonswap", "--simulator.wave_height_m", "uniform(1, 4)", "--count", "3", "--seed", "2"]
    assert main(["simulate", *options, "--csv", "--out", "sea"]) == 0
    expected = simulations(Jonswap(wave_height_m="uniform(1, 4)"), 3, 2, None)
    for folder in ("sea", "sea/records"):
        for ours, theirs in zip(load_folder(folder), expected, strict=True):
            assert ours.values == pytest.approx(theirs.values, rel=1e-9)
            assert ours.dt_s == pytest.approx(0.5)
    heights = pd.read_csv("sea/parameters.csv")["wave_height_m"]
    assert list(heights) == pytest.approx([one.parameters["wave_height_m"] for one in expected])

    assert main(["simulate", "--count", "1", "--out", "sea"]) == 0
    assert sorted(path.name for path in (tmp_path / "sea").iterdir()) == ["parameters.csv", "simulations.npz"]


def test_a_users_class_and_a_scenario_table_plug_in_by_class_path(tmp_path, monkeypatch):
    (tmp_path / "hum.py").write_text(
        "import numpy as np\nfrom lightning_app.numerics.simulators import Simulation\n"
        "class Hum:\n"
        "    def __init__(self, level: float): self.level = level\n"
        "    def simulate(self, rng: np.random.Generator) -> Simulation:\n"
        "        return Simulation(np.full(9, self.level), 0.1)\n"
    )
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])  # as under the installed command
    importlib.invalidate_caches()
    (tmp_path / "hum.yaml").write_text("simulator: {class_path: hum.Hum, init_args: {level: 3}}\ncount: 2")
    assert main(["simulate", "--config", "hum.yaml", "--out", "hum"]) == 0
    assert np.array_equal(load_folder("hum")[1].values, np.full(9, 3))

    (tmp_path / "table.csv").write_text("magnitude\n4.25\n")
    nested = ["--simulator=Scenarios", "--simulator.simulator=PointSource", "--simulator.table=table.csv"]
    assert main(["simulate", *nested, "--count", "1", "--out", "table"]) == 0
    assert load_folder("table")[0].parameters["magnitude"] == 4.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "mine"], "in use"),
        (["--out", "."], "in use"),
        (["--count", "0"], "count must be positive"),
        (["--simulator.magnitude", "65"], "from 3 to 8.5"),
        (["--simulator.mw", "6"], "'mw'"),
        (["--simulator", "nowhere.Nothing"], "nowhere"),
        (["--config", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(tmp_path, capsys, options, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "parameters.csv").write_text("precious")
    assert main(["simulate", *options]) == 1
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["precious"]


@pytest.mark.parametrize("name", ["notes.txt", "records/mine.csv", "records/00007.csv", "records/old/00000.csv"])
def test_a_set_to_which_the_user_added_a_file_is_not_replaced(tmp_path, name):
    line = ["simulate", "--simulator", "Kaimal", "--count", "1", "--csv", "--out", "Kaimal"]
    assert main(line) == 0
    mine = tmp_path / "Kaimal" / name
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("precious")
    assert main(line) == 1
    assert mine.read_text() == "precious"
