import html
import re
from base64 import b64decode
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from lightning_app import Record, Recording, Result
from lightning_app.analysis.measures.registry import MEASURES, Curve, Measure
from lightning_app.analysis.quality.grades import GRADES
from lightning_app.analysis.recording import RecordingAnalysis
from lightning_app.glue.commands.flags import as_flag
from lightning_app.numerics.bands import Band
from lightning_app.records import Caution, Event, Finding, Flag, Limit, Loss, Sensor, Window, sentence
from lightning_app.records.errors import spelled
from lightning_app.writing.report import write_report
from lightning_app.writing.report.waveforms import waveforms
from lightning_app.writing.tables.estimates import Contents
from lightning_app.writing.terminal import rotd_lines
from tests.made_up import fault, small_earthquake
from tests.writing.browser import HOSTILE, each, words

PROVENANCE = {
    "inputs": [{"file": HOSTILE, "sha256": "0" * 64}],
    **{"version": "1", "model": HOSTILE, "draws": 40, "seed": 0, "options": {"units": HOSTILE}},
}
PERIODS_S = (0.1, 0.3, 1.0, 3.0, 10.0)


def result(lost=slice(0), truth=None, draws=40, dt_s=0.01, **details):
    """Fills within 1% of the truth, so that the intervals alone would call everything well determined."""
    truth = small_earthquake() if truth is None else truth
    ensemble, values = np.tile(truth, (draws, 1)), truth.copy()
    values[lost] = np.nan
    ensemble[:, lost] *= 1 + 0.01 * np.random.default_rng(0).standard_normal(ensemble[:, lost].shape)
    details = {"units": "m/s2", "quantity": "acceleration", **details}
    return Result(Record(values, dt_s, **details), ensemble, periods_s=PERIODS_S, highpass_hz=0.2 * 0.01 / dt_s)


def written(folder, *results, name="record", failures=None, provenance=PROVENANCE):
    analysis = RecordingAnalysis(Recording(tuple(one.record for one in results), name), results)
    write_report(Contents(analysis, ["folder"] * len(results), failures or {}, provenance), folder / "report.html")
    return analysis, folder / "report.html"


@pytest.fixture(scope="module")
def station(tmp_path_factory, visit):
    """The page and the analysis of a gap on the peak, a weaker complete channel, and a third with hostile names."""
    peak = int(np.abs(small_earthquake()).argmax())
    about = {
        "metadata": {"station": HOSTILE, HOSTILE: HOSTILE},
        "flags": (Flag(Finding.READER_WARNING, {"text": HOSTILE}),),
    }
    results = [
        result(slice(peak - 20, peak + 20), component="E", sensor=Sensor(90, 0), **about),
        result(truth=small_earthquake(1, 0.3), component="N", sensor=Sensor(0, 0), **about),
        result(component=HOSTILE, units="<b>u</b>", quantity="unknown", clip=(-np.inf, 2), clip_slope_per_s=0.1),
    ]
    analysis, path = written(tmp_path_factory.mktemp("report"), *results, name=HOSTILE, failures={HOSTILE: HOSTILE})
    return visit(path), analysis


def area(page, plot):
    """From shares of a plot's width and height to the mouse's coordinates."""
    element = page.locator(f"{plot} .nsewdrag").first
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    return lambda x, y: (box["x"] + x * box["width"], box["y"] + y * box["height"])


def drag(page, plot, start, stop):
    at = area(page, plot)
    page.mouse.move(*at(*start))
    page.mouse.down()
    page.mouse.move(*at(*stop), steps=2)
    page.mouse.up()


@pytest.mark.slow
def test_every_plot_is_drawn_and_only_our_scripts_may_run(station):
    page, _ = station
    marks = each(page, ".plot", "it.querySelectorAll('path.js-line, path.point, .hm image').length")
    assert len(marks) > 20 and all(marks)
    policy = page.get_attribute("meta[http-equiv]", "content")
    assert re.match(r"default-src 'none'; script-src( 'sha256-[^']+'){2};", policy)


def test_hostile_names_stay_text(station):
    page, _ = station
    assert page.evaluate("window.ran") is None and page.locator("main img, main script").count() == 0
    assert page.inner_text("h1") == HOSTILE
    assert each(page, ".overview .ytitle", "it.textContent")[2] == "Value, <b>u</b>"


def test_the_first_screen_has_every_channel_and_rotd50_in_one_table(station):
    page, analysis = station
    box = page.locator("#summary table").bounding_box()
    assert box["y"] + box["height"] < page.viewport_size["height"]
    east, _, _, rotd = each(page, "#summary tbody tr", "it.innerText.replace(/\\s+/g, ' ')")
    pga = analysis.rotd["rotd50_pga"].band.median
    assert "azimuth 90°" in east and f"RotD50 of E and N {analysis.rotd_verdict.status} {pga:#.3g}" in rotd
    assert f"{pga / 9.80665:#.3g} g" in rotd
    assert all(each(page, "main a[href]", "Boolean(document.querySelector(it.hash))"))
    assert rotd_lines(analysis)[0] == f"RotD50 of E and N: {analysis.rotd_verdict.headline}"


def test_tables_grade_as_the_verdict_does_and_give_no_number_outside_the_usable_periods(station):
    page, analysis = station
    rows = dict(each(page, "#channel-1 tbody tr", "[it.cells[0].innerText, it.innerText]"))
    pga = analysis.channels[0].measures["pga"].band
    assert pga.high - pga.low < 0.1 * pga.median and analysis.verdicts[0].grades["pga"] == 1
    assert rows["PGA"].endswith(GRADES[1]) and rows["CAV"].endswith(GRADES[0])
    assert rows["PSA 10 s, 5%"].split("\t", 1)[1].strip() == "not usable"
    assert "Up to 4 s" in page.inner_text("#verdict-1")


def test_spectra_are_overlaid_with_rotd50_and_unusable_periods_are_veiled(station):
    page, analysis = station
    curves = "Object.fromEntries(it.data.map(trace => [trace.name, Array.from(trace.y)]))"
    psa = each(page, "#spectra .plot", curves)[0]
    np.testing.assert_allclose(psa["N"], analysis.channels[1].response.band.median[0], rtol=1e-6)
    np.testing.assert_allclose(psa["RotD50"], analysis.rotd["rotd50"].band.median[0], rtol=1e-6)
    veils = each(page, "#spectra .plot", "it.layout.shapes.map(shape => [shape.x0, shape.x1])")[0]
    assert veils and all(start == 3 and stop >= 10 for start, stop in veils)


def test_velocity_and_displacement_are_those_that_were_measured(station):
    page, analysis = station
    for quantity, name in (("velocity", "pgv"), ("displacement", "pgd")):
        peaks = each(page, f"[data-quantity={quantity}]", "Math.max(...it.data.at(-1).y.map(Math.abs))")
        assert peaks == pytest.approx([channel.measures[name].draws[0] for channel in analysis.channels[:2]], 1e-5)
    assert "high-passed at 0.2 Hz" in page.inner_text("#motion")


def test_the_gap_is_shown_sample_by_sample_and_clipping_levels_slope(station):
    page, analysis = station
    shown = "it.data.filter(t => t.name == 'Draw 1').map(t => [Array.from(t.x), Array.from(t.y)])[0]"
    time_s, draw = np.array(each(page, "#channel-1 .detail", shown)[0])
    channel = analysis.channels[0]
    inside = channel.record.lost[np.round(time_s / 0.01).astype(int)]
    np.testing.assert_allclose(draw[inside], channel.draw(1)[channel.record.lost], atol=1e-6)
    levels = each(page, ".overview", "it.layout.shapes.filter(s => s.name == 'clipping level').map(s => [s.y0, s.y1])")
    assert levels == [[], [], [pytest.approx([2, 4.999])]]


def test_records_share_a_scale_and_dragging_one_zooms_all(station):
    page, _ = station
    east, north, _ = each(page, ".overview", "it.layout.yaxis.range[1] - it.layout.yaxis.range[0]")
    assert east == pytest.approx(north) and east > 2
    drag(page, "#records .overview", (0.3, 0.5), (0.5, 0.5))
    page.locator("#records button[aria-pressed=true]").wait_for(state="detached")
    ranges = each(page, ".overview, .motion", "it.layout.xaxis.range")
    assert ranges == [pytest.approx([9, 15], abs=0.2)] * 9


def test_a_zoomed_spectrum_keeps_numbers_on_its_axes(station):
    page, _ = station
    drag(page, "#rotd .spectrum", (0.3, 0.42), (0.34, 0.5))
    page.locator("#rotd .xtick", has_text="0.42").wait_for()
    plot = page.locator("#rotd .spectrum").first
    assert plot.locator(".xtick").count() >= 2 and plot.locator(".ytick").count() >= 2


def test_the_hover_box_is_opaque(station):
    page, _ = station
    page.mouse.move(*area(page, "#spectra .spectrum")(0.5, 0.5), steps=2)
    box = page.locator("#spectra .hoverlayer rect.bg").first
    box.wait_for()
    assert box.evaluate("it => [it.style.fill, it.style.fillOpacity]") == ["rgb(255, 255, 255)", "1"]


def test_hovering_over_white_in_the_evolutionary_spectrum_gives_its_true_level(station):
    page, analysis = station
    page.mouse.move(*area(page, "#channel-2 .epsd")(0.9, 0.08))
    said = page.locator("#channel-2 .hoverlayer .hovertext").text_content().replace("−", "-")
    time_s, frequency_hz, level_db = map(float, re.fullmatch(r"(\S+) s, (\S+) Hz: (\S+) dB", said).groups())
    epsd = analysis.channels[1].epsd
    true_db = 10 * np.log10(epsd.mean[np.abs(epsd.frequency_hz - frequency_hz).argmin()])
    assert level_db < 10 * np.log10(epsd.mean.max()) - 70
    assert level_db == pytest.approx(np.interp(time_s, epsd.time_s, true_db), abs=2)


@pytest.mark.slow
def test_in_print_everything_fits_and_whatever_can_start_a_page_names_its_channel(station):
    page, _ = station
    page.emulate_media(media="print")
    try:
        for number, name in enumerate(("E", "N", HOSTILE), 1):
            captions = each(page, f"#channel-{number} figure", "it.querySelector('figcaption').innerText")
            assert captions and all(caption.startswith(f"{name}: ") for caption in captions)
        assert set(each(page, "figure", "getComputedStyle(it).breakInside")) == {"avoid"}
        page.locator("#spectra .plot > div svg[width='680']").first.wait_for()
        assert all(each(page, ".scroll", "it.scrollWidth <= it.clientWidth"))
    finally:
        page.emulate_media(media="screen")


def test_a_velocity_sensors_fourier_spectrum_says_that_it_is_of_acceleration(tmp_path):
    said = words(written(tmp_path, result(units="m/s", quantity="velocity"))[1])
    assert "Fourier amplitude of acceleration" in said and "PSD of velocity" in said


def test_waves_have_no_strong_phase(tmp_path):
    sea = np.sin(0.3 * np.arange(600)) + 0.1 * np.random.default_rng(0).normal(size=600)
    analysis, path = written(tmp_path, result(slice(200, 210), sea, dt_s=0.5, units="m", quantity="unknown"))
    assert "strong phase" not in words(path).lower() and "RotD" not in words(path)
    assert waveforms(analysis)[0]["strong_phase_s"] is None


def test_an_unreliable_channel_has_its_reason_and_no_measures_or_fills(tmp_path):
    pinned = result(slice(100, 200), component="E", flags=fault("It is held at its limit."))
    analysis, path = written(tmp_path, pinned, result(component="N", flags=fault("So is this.")))
    said = words(path)
    assert (
        "E unreliable" in said and "It is held at its limit." in said and f"No RotD50. {analysis.why_no_rotd}" in said
    )
    assert not re.search("PGA|PSA|PSD|95%", said) and not waveforms(analysis)[0]["draws"]


def test_new_measures_appear_whatever_their_axes(tmp_path, monkeypatch):
    def add(name, axes, scope):
        def ones(motion, *others):
            return Curve(np.ones((len(motion.recorded), *map(len, axes.values()))), axes)

        monkeypatch.setitem(MEASURES, name, Measure(name, name.title(), "1", ones, scope))

    add("single", {}, "channel")
    add("modal", {"mode": np.array([1, 2])}, "channel")
    add("paired", {"pair": np.array(["E, N", "N, E"]), "frequency_hz": np.array([1.0, 2, 4])}, "horizontals")
    channels = (result(slice(0, 5), component=name) for name in "EN")
    said = words(written(tmp_path, *channels)[1])
    assert "Single 1.00" in said and "Modal, mode 2 1.00" in said and "Paired, N, E" in said


def test_measures_of_several_channels_get_a_section_and_those_that_fail_a_note(tmp_path):
    scales = {"E": 3, "N": 3, "Z": 1}
    channels = (result(truth=scale * small_earthquake(), component=name) for name, scale in scales.items())
    asked = ("hv", "coherence", "turbulence")
    said = words(written(tmp_path, *(channel.changed(more_measures=asked) for channel in channels))[1])
    assert re.search(r"Channels together: Measures .* H/V peak 3\.00 .* Coherence, E to Z", said)
    assert "Not measured: turbulence" in said


def test_options_are_given_as_the_user_would_type_them(tmp_path):
    options = {"dt_s": 0.01, "missing": [[1.0, 2.5], [4.0, 5.0]], "periods_s": [0.1, 1.0], "detect": False}
    given = PROVENANCE | {"options": options | {"clip": ["-Infinity", 2.0]}}
    channel = result()
    assert "dt_s=0.01 missing=[[1.0, 2.5], [4.0, 5.0]]" in words(written(tmp_path, channel, provenance=given)[1])
    with spelled(as_flag):
        said = words(written(tmp_path, channel, provenance=given)[1])
    assert "--dt 0.01 --missing 1:2.5 --missing 4:5 --periods 0.1 1 --no-detect --clip -Infinity:2 --draws 40" in said


def test_control_characters_do_not_reach_the_page(tmp_path):
    odd = "a\x1b[2J\u202eb\udcff"
    channel = result(
        component=odd,
        units=odd,
        quantity="unknown",
        metadata={odd: odd},
        flags=(Flag(Finding.READER_WARNING, {"text": odd}),),
    )
    page = written(tmp_path, channel, name=odd, failures={odd: odd})[1].read_text(encoding="utf-8")
    assert "<h1>a?[2J?b?</h1>" in page and not re.search(r"[\x1b\u202e]|\\u001b|\\u202e", page)


@pytest.mark.slow
@pytest.mark.parametrize(("channels", "scattered"), [(1, 0.7), (3, 0.0), (3, 0.7)])
def test_ten_minutes_stay_under_6_mb_with_the_worst_gap_and_the_peak_in_full(tmp_path, channels, scattered):
    rng = np.random.default_rng(1)
    lost = rng.random(120_000) < scattered
    lost[50_000:51_000] = True
    long = result(lost, rng.standard_normal(120_000), draws=3, dt_s=0.005)
    vars(long)["waveform"] = Band(*np.where(lost, [[-2], [0], [2]], long.record.values))
    analysis, path = written(tmp_path, *[long] * channels)
    assert path.stat().st_size < 6_000_000 and "whole" not in vars(long)

    packed = waveforms(analysis)[0]
    assert (packed["index"] is None) == (not scattered)
    if scattered:
        kept = set(np.frombuffer(b64decode(packed["index"]["bytes"]), "<u4").tolist())
        assert kept >= {*range(49_900, 51_100), np.nanargmax(long.record.values), np.nanargmin(long.record.values)}


@pytest.fixture(scope="module")
def cut(tmp_path_factory, visit):
    """Four minutes with an event at 30 s, which clips and rings, and has many gaps and an added start."""
    truth = np.r_[np.zeros(1800), small_earthquake(), np.zeros(19_200)] + 1e-3 * np.sin(0.5 * np.arange(24_000))
    truth[:1000] *= 100
    truth[3000:3005] = 2
    lost = np.r_[0:1000, 3005:3025, 3200:4000:10]
    flags = (
        Flag(Loss.RINGING, {"samples": 20, "runs": 1}),
        Flag(Limit.STARTS_LATE, {"late_s": 8.0}),
        Flag(Limit.SWUNG_AFTER_CLIPPING, spoils=("pgd",), longest_s=2.0),
    )
    start = datetime(2020, 1, 1, tzinfo=UTC)
    about = {"start_time": start, "event": Event("quake", start + timedelta(seconds=5))}
    about["window"] = Window(0, 6000, (0, 200), (0, 0), 50.0, False)
    channel = result(lost, truth, draws=3, clip=(-2, 2), flags=flags, component="E", **about)
    analysis, path = written(tmp_path_factory.mktemp("cut"), channel)
    return visit(path), analysis.channels[0]


@pytest.mark.slow
def test_each_kind_of_loss_has_its_own_name_and_the_window_is_marked(cut):
    page, _ = cut
    strips = "Object.fromEntries(it.data.filter(t => t.yaxis == 'y2').map(t => [t.name, extent(t.x)]))"
    (found,) = each(page, ".overview", strips)
    expected = {"added": [0, 10], "clipped": [30, 30.05], "set_aside": [30.05, 30.25], "gaps": [32, 39.91]}
    assert found == {kind: pytest.approx(span, abs=0.006) for kind, span in expected.items()}
    assert re.search("Gap.*Clipped.*Set aside beside.*Added where", page.text_content("#records .key"))
    assert {"Added stretch at 0 s", "Clipping at 30 s"} <= set(each(page, "#channel-1 button", "it.innerText"))
    (marks,) = each(page, ".overview", "Object.fromEntries(it.layout.shapes.map(s => [s.name, [s.x0, s.x1]]))")
    assert marks["window"] == [0, 60] and marks["origin"] == [5, 5]
    assert "0.0 to 60.0 s, which is -5.0 to 55.0 s after the origin" in page.inner_text("#verdict-1")


@pytest.mark.slow
def test_ground_motion_has_every_sample_or_else_is_an_envelope_with_a_note(cut):
    page, channel = cut
    plot, note = "[data-quantity=acceleration]", page.locator("#motion .thinned")

    def traces(from_s, to_s):
        zoom = {"xaxis.range[0]": from_s, "xaxis.range[1]": to_s}
        page.eval_on_selector(plot, "(it, zoom) => Plotly.relayout(it, zoom).then(() => null)", zoom)
        return each(page, plot, "Object.fromEntries(it.data.map(t => [t.name, [[...t.x], [...t.y]]]))")[0]

    assert each(page, plot, "it.layout.xaxis.range") == [[0, 60]] and note.is_hidden()
    time_s, values = traces(50, 51)["Draw 0"]  # far outside the strong phase
    true = channel.acceleration(channel.draw(0))[np.round(np.multiply(time_s, 100)).astype(int)]
    assert len(values) > 100 and values == pytest.approx(true, rel=1e-5) and note.is_hidden()
    assert traces(100, 101).keys() == {"Low", "High"} and note.is_visible()
    assert "PGD not usable" in page.inner_text("#motion")


@pytest.mark.slow
def test_every_spectrum_veils_what_is_not_usable(cut):
    page, _ = cut
    veils = "it.layout.shapes.filter(shape => shape.name == 'not usable')"
    assert all(each(page, ".spectrum", f"{veils}.length"))
    (tops_hz,) = each(page, ".epsd", f"{veils}.map(shape => shape.y1)")
    assert len(tops_hz) == 4 and all(0.5 <= top_hz < 0.6 for top_hz in tops_hz)


def test_the_envelope_holds_every_draw():
    channel = result(slice(2500, 2600), np.pad(small_earthquake(), (1000, 20_000)), draws=3)
    motion = waveforms(RecordingAnalysis(Recording((channel.record,)), [channel]))[0]["motion"]["acceleration"]
    true = channel.acceleration(channel.ensemble).astype("f4")
    assert len(motion["envelopes"]) == 2
    for envelope in motion["envelopes"]:
        edges, low, high = (np.frombuffer(b64decode(one["bytes"]), one["dtype"]) for one in envelope.values())
        inside = true[:, edges[0] : edges[-1]]
        assert (np.repeat(low, np.diff(edges)) <= inside).all() and (inside <= np.repeat(high, np.diff(edges))).all()
        assert (low.min(), high.max()) == (inside.min(), inside.max())


def test_the_effective_amplitude_lies_as_points_on_the_fourier_spectra(station):
    page, analysis = station
    found = each(page, "#spectra .plot", "it.data.filter(t => t.name == 'EAS').map(t => [t.mode, [...t.y]])")
    ((mode, values),) = (trace for traces in found for trace in traces)
    assert mode == "markers" and values == pytest.approx(analysis.rotd["eas"].band.median, rel=1e-6)


def test_every_flag_reaches_the_report_with_its_code(tmp_path):
    flags = (Flag(Finding.PROVIDER_WARNING), Flag(Limit.LOW_RATE, {"rate_hz": 5}), Flag(Caution.UNTESTED_MODEL))
    for found in (flags, (*flags, *fault())):
        said = html.unescape(words(written(tmp_path, result(flags=found))[1]))
        assert all(f"{sentence(flag)} {flag.code}" in said for flag in found)
