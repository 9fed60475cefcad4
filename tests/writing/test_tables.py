import numpy as np
import pandas as pd
import pytest

from lightning_app import Results
from lightning_app.writing.tables import estimates
from tests.made_up import made_up


def waveform_tables(result, out):
    Results([result]).write(out, figures=False)
    paths = [*out.rglob("record.csv"), *out.rglob("filled.csv")]
    return {path.name: pd.read_csv(path) for path in paths}


@pytest.mark.parametrize(("most", "name"), [(600, "record.csv"), (599, "filled.csv")])
def test_a_long_channel_has_the_rows_of_its_lost_samples_alone(tmp_path, monkeypatch, most, name):
    monkeypatch.setattr(estimates, "MOST_ROWS", most)
    monkeypatch.setattr(estimates, "ROWS_AT_ONCE", 7)
    result, _ = made_up()
    ((found, table),) = waveform_tables(result, tmp_path).items()
    rows = result.record.lost | (name == "record.csv")
    assert found == name and (table["sample"] != "observed").tolist() == result.record.lost[rows].tolist()
    np.testing.assert_array_equal(table[["low", "median", "high"]].T, np.array(result.waveform)[:, rows])
    np.testing.assert_allclose(table["time_s"], result.record.time_s[rows])


def test_a_long_complete_channel_is_not_repeated_as_text(tmp_path, monkeypatch):
    result, _ = made_up(gap=slice(0))
    assert list(waveform_tables(result, tmp_path / "short")) == ["record.csv"]
    monkeypatch.setattr(estimates, "MOST_ROWS_IF_COMPLETE", 599)
    assert not waveform_tables(result, tmp_path / "long")
