from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from lightning_app import InputError, Record, Result
from tests.made_up import fault, made_up, small_earthquake


@pytest.mark.slow
def test_every_figure_is_written_and_a_name_with_dollars_stays_text(tmp_path):
    result, truth = made_up(name=r"$\nonsense{$", clip=(-5, np.inf))
    paths = result.save_figures(tmp_path, truth)
    assert [path.stem for path in paths] == ["record", "psd", "epsd", "response", "motions"]
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    assert all(imread(path).std() > 0.05 and imread(path)[0, 0].min() == 1 for path in paths)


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


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("values", "periods_s"), [(np.zeros(50), [0, 1]), ([1.0, -1, 2], [0, 1]), ([1.0, -1, 2], [0])])
def test_silent_and_tiny_records_are_drawn_without_warnings(tmp_path, values, periods_s):
    values = np.array(values)
    result = Result(Record(values, 0.01, units="m/s2", quantity="acceleration"), values[None])
    assert len(replace(result, periods_s=periods_s).save_figures(tmp_path)) == 5


def test_periods_beyond_the_filter_are_greyed_out():
    result = made_up()[0].changed(highpass_hz=0.5, periods_s=[0.1, 0.5, 1, 2, 5])
    assert result.usable.longest_s == 1.6
    for ax in result.plot("response").axes:
        (grey,) = (patch for patch in ax.patches if patch.get_label() == "not usable")
        assert grey.get_x() == 1 and grey.get_x() + grey.get_width() >= 5


def test_sloping_rails_slope_and_an_unreliable_channel_says_so():
    result, _ = made_up(clip=(-np.inf, 5), clip_slope_per_s=0.1, flags=fault("It is saturated."), name="a\x1bb")
    figure = result.plot("record")
    (rail,) = (line for line in figure.axes[0].lines if line.get_label() == "clipping level")
    np.testing.assert_allclose(rail.get_ydata(), [5, 5 + 0.1 * 599 * 0.02])
    assert figure.get_suptitle().startswith("a?b, channel: unreliable")


def test_new_motions_of_a_long_record_are_of_its_strong_part_and_as_strong():
    values = 1e-4 * np.random.default_rng(0).normal(size=100_000)
    values[60_000:63_000] += small_earthquake()
    result = Result(Record(values, 0.01, units="m/s2", quantity="acceleration"), values[None])
    observed, new = (ax.lines[0] for ax in result.plot("motions").axes)
    assert 595 < new.get_xdata()[0] < 608 and 620 < new.get_xdata()[-1] < 640
    assert np.std(new.get_ydata()) == pytest.approx(np.std(observed.get_ydata()), rel=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-7, 2.5e-3, 9e4])
def test_no_label_falls_off_a_sheet(scale):
    result, _ = made_up()
    scaled = Result(replace(result.record, values=scale * result.record.values), scale * result.ensemble)
    for name in ("record", "epsd"):
        figure = scaled.plot(name)
        drawn, sheet = figure.get_tightbbox(), figure.bbox_inches
        assert (drawn.min >= 0).all() and (drawn.max <= sheet.max).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_a_name_in_any_script_is_drawn_without_warnings(tmp_path, caplog):
    result, _ = made_up(name="Süd 東西 \U00013000", units="ガル", quantity="unknown")
    figure = result.plot("record")
    figure.savefig(tmp_path / "a.png")
    assert figure.get_suptitle().startswith(("Süd 東西 ?,", "Süd ?? ?,")) and not caplog.records
