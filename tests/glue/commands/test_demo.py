import re

import numpy as np
import pytest

from lightning_app import load, read
from lightning_app.glue.commands import main
from lightning_app.glue.commands.demo import accelerogram


@pytest.mark.slow
def test_the_demo_beats_zero_fill_and_leaves_a_file_to_try(tmp_path, capsys):
    assert main(["demo", "--out", str(tmp_path), "--draws", "60"]) == 0
    (path,) = tmp_path.glob("*/*/result.nc")
    result, truth = load(path), accelerogram().values
    lost = result.record.lost
    assert result.record.dt_s == 0.02 and all(measure.usable for measure in result.measures.values())
    assert (result.ensemble[:, ~lost] == truth[~lost]).all()
    assert np.abs(result.ensemble.mean(axis=0) - truth).mean() < np.abs(result.zero_filled - truth).mean()
    assert len(list(path.parent.glob("*.png"))) == 5
    (printed,) = re.findall(r"^PGA \(m/s2\) +(\S+)", capsys.readouterr().out, re.MULTILINE)
    assert float(printed) == pytest.approx(np.abs(truth - truth.mean()).max(), rel=0.01)  # it is of the filtered motion
    np.testing.assert_allclose(read(tmp_path / "AKT013-damaged.csv", units="m/s2")[0].values, result.record.values)
