from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from lightning_app import InputError, Record, Result
from tests.glue.results.made_up import made_up


def test_every_figure_is_written_and_a_name_with_dollars_stays_text(tmp_path):
    result, truth = made_up(name=r"$\nonsense{$", clip=(-5, np.inf))
    paths = result.save_figures(tmp_path, truth)
    assert [path.stem for path in paths] == ["record", "psd", "epsd", "response", "motions"]
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    assert all(imread(path).std() > 0.05 for path in paths)


def test_the_psd_figure_shows_the_results_numbers_and_units():
    result, truth = made_up(units="counts")
    ax = result.plot("psd", truth).axes[0]
    shown = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal(shown["median"], result.psd.band.median[1:])
    np.testing.assert_array_equal(shown["zero fill"], result.psd.zero_fill[1:])
    np.testing.assert_array_equal(shown["truth"], result.of_complete(truth).psd.draws[0, 1:])
    assert "counts" in ax.get_ylabel()
    with pytest.raises(InputError, match="no figure 'response'"):
        result.plot("response")


def test_a_thinned_trace_keeps_its_peak():
    values = np.zeros(100_000)
    values[54_321] = 7
    lines = Result(Record(values, 0.01), values[None]).plot("record").axes[0].lines
    assert max(line.get_ydata().size for line in lines) < 4000
    assert np.nanmax(np.concatenate([line.get_ydata() for line in lines])) == 7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [np.zeros(50), np.array([1.0, -1, 2])])
def test_silent_and_tiny_records_are_drawn_without_warnings(tmp_path, values):
    result = Result(Record(values, 0.01, units="m/s2", quantity="acceleration"), values[None])
    assert len(replace(result, periods_s=[0, 1]).save_figures(tmp_path)) == 5
