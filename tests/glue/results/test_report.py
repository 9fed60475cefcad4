import os
import shutil
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest

from lightning_app import Record, Result
from lightning_app.glue.results.digest import ChannelDigest, RecordDigest
from lightning_app.glue.results.report import write_report
from lightning_app.glue.results.report.plots import plot_data
from lightning_app.glue.results.rotation import rotd
from lightning_app.numerics.bands import Band

HOSTILE = "</script><script>window.ran=1</script><img src=x onerror='window.ran=1'>"
PROVENANCE = {
    "inputs": [{"file": HOSTILE, "sha256": "0" * 64}],
    **{"version": "1", "model": HOSTILE, "draws": 40, "seed": 0, "options": {"units": HOSTILE}},
}


def result(lost, samples=1500, draws=40, **details):
    rng = np.random.default_rng(0)
    ensemble = np.tile(rng.standard_normal(samples), (draws, 1))
    values = ensemble[0].copy()
    values[lost] = np.nan
    ensemble[:, lost] = rng.standard_normal(ensemble[:, lost].shape)
    details = {"units": "m/s2", "quantity": "acceleration", **details}
    return Result(Record(values, 0.005, **details), ensemble, periods_s=(0.1, 0.5, 2.0))


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """The page of a gap, a complete channel and one in odd units, with what it logged and asked for."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    results = [
        result(slice(600, 800), component="E", metadata={"station": HOSTILE, HOSTILE: HOSTILE}, findings=(HOSTILE,)),
        result(slice(0), component="N"),
        result(slice(0, None, 3), component=HOSTILE, units="<b>u</b>", quantity="unknown"),
    ]
    channels = [ChannelDigest.of(one, "folder") for one in results]
    digest = RecordDigest(HOSTILE, channels, PROVENANCE, [(HOSTILE, HOSTILE)], rotd(*results[:2]), ("E", "N"))
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(digest, path)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(120_000)
        errors, requests = [], []
        page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body.drawn")
        yield page, errors, [url for url in requests if url != path.as_uri()], results


def test_every_plot_renders_with_no_error_and_no_request(opened):
    page, errors, requests, _ = opened
    marks = page.eval_on_selector_all(
        ".plot", "plots => plots.map(plot => plot.querySelectorAll('path.js-line, .hm image').length)"
    )
    assert len(marks) == 6 + 6 + 5 + 2 and all(marks)
    assert not errors
    assert not [url for url in requests if not url.startswith(("data:", "blob:"))]


def test_hostile_names_stay_text(opened):
    page = opened[0]
    assert page.evaluate("window.ran") is None and page.locator("main img, main script").count() == 0
    assert page.inner_text("h1") == HOSTILE
    assert page.text_content("#channel-3 .detail .ytitle") == "Value, <b>u</b>"


def test_the_gap_is_shown_sample_by_sample_and_dragging_zooms(opened):
    page, errors, _, results = opened
    shown = "plot => plot.data.filter(t => t.name == 'Draw 1').map(t => [Array.from(t.x), Array.from(t.y)])[0]"
    time_s, draw = np.array(page.eval_on_selector("#channel-1 .detail", shown))
    inside = (time_s > 2.999) & (time_s < 3.999)
    np.testing.assert_allclose(draw[inside], results[0].ensemble[1, 600:800], atol=1e-6)

    area = page.locator("#channel-1 .overview .nsewdrag").first
    area.scroll_into_view_if_needed()
    box = area.bounding_box()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 40, steps=2)
    page.mouse.up()
    page.locator("#channel-1 button[aria-pressed=true]").wait_for(state="detached")
    assert page.eval_on_selector("#channel-1 .detail", "p => p.layout.xaxis.range") == pytest.approx([0.75, 1.5], 0.05)
    assert not errors


@pytest.mark.parametrize(("channels", "scattered"), [(1, 0.7), (3, 0.0), (3, 0.7)])
def test_ten_minutes_stay_under_8_mb_with_the_worst_gap_and_the_peak_in_full(tmp_path, channels, scattered):
    lost = np.random.default_rng(1).random(120_000) < scattered
    lost[50_000:51_000] = True
    long = result(lost, samples=120_000, draws=3)
    edges = np.where(lost, [[-2], [0], [2]], long.record.values)
    channel = replace(ChannelDigest.of(long, "folder"), waveform=Band(*edges))
    digest = RecordDigest("long", [channel] * channels, PROVENANCE)
    write_report(digest, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 8_000_000

    packed = plot_data(digest)["channels"][0]["record"]
    assert (packed["index"] is None) == (not scattered)
    if scattered:
        kept = set(np.frombuffer(b64decode(packed["index"]["bytes"]), "<u4").tolist())
        assert kept >= {*range(49_900, 51_100), np.nanargmax(long.record.values), np.nanargmin(long.record.values)}
