from pathlib import Path

import numpy as np
import pytest

from lightning_app.numerics.simulators import CloughPenzien, Jonswap, PointSource, Sabetta2021, Scenarios
from lightning_app.records import InputError

TABLES = Path(__file__).parents[3] / "data" / "scenarios"
OWNERS = {"papers": Sabetta2021, "shallow_crustal": Sabetta2021, "soils": CloughPenzien, "sea_states": Jonswap}


@pytest.mark.parametrize("table", sorted(TABLES.glob("*.csv")), ids=lambda path: path.stem)
def test_every_row_of_a_supplied_table_simulates(table):
    for name, simulator in Scenarios(OWNERS[table.stem](), str(table)).rows:
        assert 0 < simulator.simulate(np.random.default_rng(0)).values.std() < 10, name


def test_rows_keep_their_parameters_together_and_follow_their_weights(tmp_path):
    table = tmp_path / "table.csv"
    text = '\ufeffName, Weight ,magnitude,repi_km\r\n\r\nsmall,3,4,\r\nlarge,1,7, "uniform(50, 60)"\r\n,,,\r\n'
    table.write_bytes(text.encode())
    scenarios, rng = Scenarios(PointSource(repi_km=5), str(table)), np.random.default_rng(0)
    drawn = [scenarios.simulate(rng).parameters for _ in range(300)]
    kinds = {(one["scenario"], one["magnitude"], one["repi_km"] // 10) for one in drawn}
    assert kinds == {("small", 4, 0), ("large", 7, 5)}
    assert np.mean([one["scenario"] == "small" for one in drawn]) == pytest.approx(0.75, abs=0.07)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "one scenario or more"),
        ("magnitude,weight\n5,-1\n6,2", "not negative"),
        ("mw\n5", "no parameter 'mw'"),
        ("magnitude\n5\n50", "scenario 2: magnitude must be"),
        ("magnitude\nuniform(5, 7)", "quote distributions"),
        ("magnitude;repi_km\n5,5;10", "semicolons"),
    ],
)
def test_a_bad_table_is_explained(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        Scenarios(PointSource(), str(tmp_path / "table.csv"))
