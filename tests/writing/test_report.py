import json
import os
import re
import shutil
from base64 import b64decode

import numpy as np
import pytest

from lightning_app import Record, Recording, Result
from lightning_app.analysis.measures.registry import MEASURES, Curve, Measure
from lightning_app.analysis.quality.grades import GRADES
from lightning_app.analysis.recording import RecordingAnalysis
from lightning_app.glue.commands.flags import as_flag
from lightning_app.glue.results.results import Results
from lightning_app.numerics.bands import Band
from lightning_app.records import Finding, Flag, Sensor
from lightning_app.records.errors import spelled
from lightning_app.writing.report import write_report
from lightning_app.writing.report.event import write_event_page
from lightning_app.writing.report.waveforms import waveforms
from lightning_app.writing.tables.estimates import Contents
from lightning_app.writing.terminal import rotd_lines
from tests.made_up import fault, small_earthquake

HOSTILE = "</script><script>window.ran=1</script><img src=x onerror='window.ran=1'>\"%{x}"
PROVENANCE = {
    "inputs": [{"file": HOSTILE, "sha256": "0" * 64}],
    **{"version": "1", "model": HOSTILE, "draws": 40, "seed": 0, "options": {"units": HOSTILE}},
}
OFFLINE = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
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


def words(path):
    """What a reader sees, apart from the plots."""
    main = re.search("<main>(.*)</main>", path.read_text(encoding="utf-8"), re.DOTALL)[1]
    return " ".join(re.sub("<[^>]*>", " ", main).split())


@pytest.fixture(scope="module")
def visit():
    """Opens a page, and in the end checks that none logged an error or asked the network for anything."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    errors, requests = [], []

    def opened(path):
        page = browser.new_page()
        page.set_default_timeout(40_000)
        page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body.drawn")
        assert not errors
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())
        yield opened
    assert not errors
    assert not [url for url in requests if not url.startswith(("file:", "data:", "blob:"))]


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


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"found => found.map(it => {expression})")


def test_every_plot_is_drawn_and_only_our_scripts_may_run(station):
    page, _ = station
    marks = each(page, ".plot", "it.querySelectorAll('path.js-line, .hm image').length")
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


def test_the_gap_is_shown_sample_by_sample_and_rails_slope(station):
    page, analysis = station
    shown = "it.data.filter(t => t.name == 'Draw 1').map(t => [Array.from(t.x), Array.from(t.y)])[0]"
    time_s, draw = np.array(each(page, "#channel-1 .detail", shown)[0])
    channel = analysis.channels[0]
    inside = channel.record.lost[np.round(time_s / 0.01).astype(int)]
    np.testing.assert_allclose(draw[inside], channel.draw(1)[channel.record.lost], atol=1e-6)
    rails = each(page, ".overview", "it.layout.shapes.filter(s => s.name == 'rail').map(s => [s.y0, s.y1])")
    assert rails == [[], [], [pytest.approx([2, 4.999])]]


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
    pinned = result(slice(100, 200), component="E", flags=fault("It is pinned to its rail."))
    analysis, path = written(tmp_path, pinned, result(component="N", flags=fault("So is this.")))
    said = words(path)
    assert (
        "E unreliable" in said and "It is pinned to its rail." in said and f"No RotD50. {analysis.why_no_rotd}" in said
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


def row(instrument, verdict, distance_km, pga=None, spread=1.0, **cells):
    for stem in ("rotd50_pga", "rotd50_psa_1s") if pga else ():
        cells |= {f"{stem}_low": pga / spread, f"{stem}_median": pga, f"{stem}_high": pga * spread}
    facts = {"instrument": instrument, "verdict": verdict, "epicentral_distance_km": distance_km}
    return facts | {"event": HOSTILE, "origin_time": "2019-10-15T05:33:42+00:00", "magnitude": 4.5} | cells


def test_the_event_page_plots_intervals_sorts_and_says_what_it_left_out(tmp_path, visit):
    rows = [
        row("FAR", "complete", 100.0, 0.02, report="a#b/report.html"),
        row("NEAR", "uncertain", 9.0, 3.0, 2.0),
        row(HOSTILE, "usable", 20.0, 0.5, 1.05),
        row("PINNED", "unreliable", 5.0, reason="It is pinned to its rail."),
        row("NOWHERE", "complete", None, 10.0),
    ]
    write_event_page(rows, tmp_path / "index.html")
    page = visit(tmp_path / "index.html")
    assert page.evaluate("window.ran") is None and page.inner_text("h1") == HOSTILE
    traces = "Object.fromEntries(it.data.map(t => [t.name, [t.x, t.y, t.error_y.arrayminus, t.error_y.array].flat()]))"
    pga, psa = each(page, ".plot", traces)
    assert pga == psa and pga["uncertain"] == [9, 3, 1.5, 3] and pga["complete"] == [100, 0.02, 0, 0]
    assert "NOWHERE" in page.inner_text("#plots") and "unreliable It is pinned" in page.inner_text("#reasons")
    assert each(page, "tbody a", "it.href") == [(tmp_path / "a#b" / "report.html").as_uri()]

    orders = [each(page, "tbody th", "it.innerText")]
    for _ in range(2):
        page.get_by_role("button", name="PGA").click()
        orders.append(each(page, "tbody th", "it.innerText"))
    assert orders == [
        ["PINNED", "NEAR", HOSTILE, "FAR", "NOWHERE"],
        ["FAR", HOSTILE, "NEAR", "NOWHERE", "PINNED"],
        ["NOWHERE", "NEAR", HOSTILE, "FAR", "PINNED"],
    ]


def test_without_distances_the_event_page_plots_by_instrument_and_without_motions_not_at_all(tmp_path):
    path = tmp_path / "index.html"
    write_event_page([row("A", "complete", None, 1.0), row("B", "usable", None, 2.0, 1.1)], path)
    chart = json.loads(re.search("data-chart='([^']*)'", path.read_text(encoding="utf-8"))[1])
    assert "RotD50 by instrument" in words(path) and [point["name"] for point in chart["points"]] == ["A", "B"]
    write_event_page([{"instrument": "buoy", "verdict": "usable"}], path)
    assert "buoy usable" in words(path) and path.stat().st_size < 50_000


def test_the_event_page_spares_a_users_own_and_is_not_written_for_a_flatfile_alone(tmp_path):
    results = Results([result()])
    results.write(tmp_path, flatfile_only=True)
    assert not list(tmp_path.glob("*.html"))
    (tmp_path / "index.html").write_text("mine")
    for _ in range(2):
        (report,) = results.write(tmp_path, figures=False)
    assert sorted(path.name for path in tmp_path.glob("*.html")) == ["index-2.html", "index.html"]
    assert (tmp_path / "index.html").read_text() == "mine"
    assert f'href="./{report.parent.name}/report.html"' in (tmp_path / "index-2.html").read_text(encoding="utf-8")
