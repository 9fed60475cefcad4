import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from lightning_app import Event, Result, Sensor, Site
from lightning_app.glue.results.results import Results
from lightning_app.records import Flag, Limit
from lightning_app.writing.folder.overview import write_overview
from lightning_app.writing.manifests import Manifest
from lightning_app.writing.report.event import write_event_page
from tests.made_up import fault, made_up
from tests.writing.browser import HOSTILE, each, words

FIRST = Event(HOSTILE, datetime(2020, 1, 1, tzinfo=UTC), 4.5, 38.0, -122.0, 9.0)
SECOND = Event("second", datetime(2021, 1, 1, tzinfo=UTC), 5.5)  # of no known place
SHOWN = "#instruments tbody:not([hidden])"
PLOTS = ".view:not([hidden]) .plot"


def instrument(station, code, event, km=10.0, gap=slice(0), peak=1.0, flags=()):
    """Two horizontals."""
    site, name = Site("XX", station, 38.0 + km / 111.2, -122.0), f"{station}.{code}.{event.magnitude}"
    results = []
    for seed, axis in enumerate("NE"):
        about = {"event": event, "site": site, "sensor": Sensor(90 * seed, 0), "start_time": event.origin_time}
        made, _ = made_up(draws=40, gap=gap, seed=seed, name=name, component=f"XX.{station}..{code}{axis}", **about)
        record = replace(made.record, values=peak * made.record.values, flags=flags)
        results.append(Result(record, peak * made.ensemble, periods_s=(0.3, 1.0), highpass_hz=0.2))
    return results


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    many_gaps = (np.arange(600) % 10 == 5) | (np.arange(600) // 30 == 10)
    results = [
        *instrument("NEAR", "HN", FIRST, flags=(Flag(Limit.LATER_EVENT, {"time_s": 38.0, "size": 3.2}),)),
        *instrument("NEAR", "EN", FIRST, gap=many_gaps, peak=3.0),
        *instrument("FAR", "HN", FIRST, 50.0, flags=fault(HOSTILE)),
        *instrument("NEAR", "HN", SECOND, peak=0.1),
    ]
    Results(results).write(folder, figures=False)
    unread = {"input": 0, "record": "broken", "status": "failed", "error": f"{HOSTILE} is in no known format"}
    write_overview(folder, [(Manifest([["broken", "", ""]], "", [unread]), None)])
    return folder


@pytest.fixture(scope="module")
def opened(out, visit):
    return visit(out / "index.html")


@pytest.fixture
def page(opened):
    opened.select_option("#event", index=0)
    opened.uncheck("#preferred")
    return opened


def shown(page):
    return each(page, f"{SHOWN} .name", "it.innerText")


def row_of(page, name):
    return page.locator(SHOWN, has=page.get_by_text(name, exact=True)).first


@pytest.mark.slow
def test_each_row_says_how_it_is_damaged_or_flagged_and_users_text_stays_text(page):
    gappy, flagged = row_of(page, "XX.NEAR..EN"), row_of(page, "XX.NEAR..HN")
    assert gappy.locator(".tag").first.inner_text() == "gaps" and "58 gaps" not in gappy.inner_text()
    gappy.locator("summary").click()
    assert "87 of 600 samples (14%) are missing, in 58 gaps" in gappy.inner_text()
    assert "later event" in flagged.inner_text() and "38 s after the origin" in flagged.text_content()
    assert HOSTILE in row_of(page, "XX.FAR..HN").inner_text() and HOSTILE in row_of(page, "broken").inner_text()
    assert page.evaluate("window.ran") is None and page.locator("main img, main script").count() == 0


@pytest.mark.slow
def test_the_key_counts_and_explains_every_verdict_that_shows(page):
    key = dict(each(page, ".view:not([hidden]) .verdicts dt", "[it.innerText, it.nextElementSibling.innerText]"))
    assert {entry.split(" ", 1)[1] for entry in key} == set(each(page, "tbody .badge", "it.innerText"))
    assert "could not be read" in key["1 failed"] and key["2 complete"].startswith("No damage")


@pytest.mark.slow
def test_choosing_an_event_leaves_its_rows_and_plots_them_by_distance_if_it_can(page):
    assert len(shown(page)) == 5 and "These plots mix events" in page.inner_text("main")
    page.select_option("#event", index=1)
    assert page.inner_text("h1:visible") == HOSTILE and shown(page) == ["XX.NEAR..EN", "XX.NEAR..HN", "XX.FAR..HN"]
    assert each(page, PLOTS, "it.data.flatMap(trace => trace.x)")[0] == pytest.approx([10, 10], 1e-3)
    page.select_option("#event", index=2)
    assert shown(page) == ["XX.NEAR..HN"] and "No distance is known" in page.inner_text("main")
    assert each(page, PLOTS, "it.layout.xaxis.ticktext")[0] == ["XX.NEAR..HN"]


@pytest.mark.slow
def test_the_preferred_instrument_is_marked_and_can_be_shown_alone(page):
    page.select_option("#event", index=1)
    assert each(page, SHOWN, "it.dataset.choice") == ["not preferred", "preferred", ""]
    assert "not preferred" in row_of(page, "XX.NEAR..EN").inner_text()
    page.check("#preferred")
    assert shown(page) == ["XX.NEAR..HN", "XX.FAR..HN"]
    assert each(page, PLOTS, "it.data.flatMap(trace => trace.text)")[0] == ["NEAR"]


@pytest.mark.slow
def test_on_a_phone_and_on_paper_nothing_is_cut_off(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    assert all(each(page, ".scroll", "it.scrollWidth <= it.clientWidth"))
    page.set_viewport_size(size)
    page.emulate_media(media="print")
    assert all(each(page, ".scroll", "it.scrollWidth <= it.clientWidth"))
    page.emulate_media(media="screen")


@pytest.mark.slow
def test_a_point_names_and_opens_its_report_which_has_the_same_grades_and_links_back(out, visit):
    page = visit(out / "index.html")
    grades = each(page, "[data-choice='not preferred'] .grade", "[it.className, it.innerText]")
    point = page.locator(f"{PLOTS} path.point").first
    point.hover(force=True)
    assert "XX.NEAR..EN" in page.locator(".hovertext").text_content()
    point.click(force=True)
    page.wait_for_selector("#back")
    assert page.inner_text("h1") == "XX.NEAR..EN"
    assert len(grades) == 4 and each(page, "#summary .total .grade", "[it.className, it.innerText]") == grades
    page.click("#back")
    page.wait_for_selector("#instruments .asked")
    assert page.inner_text(".asked .name") == "XX.NEAR..EN" and page.inner_text("h1:visible") == HOSTILE


@pytest.mark.slow
def test_a_report_on_its_own_has_no_link_back(out, visit, tmp_path):
    alone = Path(shutil.copy(next(out.glob("FAR*/report.html")), tmp_path))
    assert "Event page" in words(alone) and "Event page" not in visit(alone).inner_text("main")


def row(instrument, verdict, distance_km, pga=None, spread=1.0, **cells):
    """As 0.2.0 wrote them, with no remarks."""
    for stem in ("rotd50_pga", "rotd50_psa_1s") if pga else ():
        cells |= {f"{stem}_low": pga / spread, f"{stem}_median": pga, f"{stem}_high": pga * spread}
    facts = {"instrument": instrument, "verdict": verdict, "epicentral_distance_km": distance_km}
    return facts | {"event": HOSTILE, "origin_time": "2019-10-15T05:33:42+00:00", "magnitude": 4.5} | cells


@pytest.mark.slow
def test_earlier_rows_are_plotted_with_their_intervals_and_sort(tmp_path, visit):
    rows = [
        row("FAR", "complete", 100.0, 0.02, report="a#b/report.html"),
        row("NEAR", "uncertain", 9.0, 3.0, 2.0, clipped_samples=12),
        row(HOSTILE, "usable", 20.0, 0.5, 1.05),
        row("PINNED", "unreliable", 5.0, reason="It is held at its limit."),
        row("NOWHERE", "complete", None, 10.0),
    ]
    write_event_page(rows, tmp_path / "index.html")
    page = visit(tmp_path / "index.html")
    assert page.evaluate("window.ran") is None and page.inner_text("h1") == HOSTILE
    assert HOSTILE in each(page, ".textpoint", "it.textContent")
    traces = "Object.fromEntries(it.data.map(t => [t.name, [t.x, t.y, t.error_y.arrayminus, t.error_y.array].flat()]))"
    pga, psa = each(page, ".plot", traces)
    assert pga == psa and pga["uncertain"] == [9, 3, 1.5, 3] and pga["complete"] == [100, 0.02, 0, 0]
    assert "NOWHERE" in page.inner_text(".plots") and "earlier release" in page.inner_text("#instruments")
    assert "held at its limit" in row_of(page, "PINNED").inner_text() and "clipped" in row_of(page, "NEAR").inner_text()
    assert each(page, "tbody a", "it.href") == [(tmp_path / "a#b" / "report.html").as_uri()]

    orders = [shown(page)]
    for _ in range(2):
        page.get_by_role("button", name="PGA").click()
        orders.append(shown(page))
    assert orders == [
        ["PINNED", "NEAR", HOSTILE, "FAR", "NOWHERE"],
        ["FAR", HOSTILE, "NEAR", "NOWHERE", "PINNED"],
        ["NOWHERE", "NEAR", HOSTILE, "FAR", "PINNED"],
    ]


def test_records_of_no_event_are_not_put_under_anothers_name(tmp_path):
    rows = [row("A", "complete", 5.0, 1.0, event="quake"), {"instrument": "B", "verdict": "failed"}]
    write_event_page(rows, tmp_path / "index.html")
    assert words(tmp_path / "index.html").startswith("gapspec event page quake")
    write_event_page([*rows, {"instrument": "C", "verdict": "complete"}], tmp_path / "index.html")
    assert "Results" in words(tmp_path / "index.html")


def test_without_motions_there_are_no_plots(tmp_path):
    path = tmp_path / "index.html"
    write_event_page([{"instrument": "buoy", "verdict": "usable"}], path)
    assert "buoy usable" in words(path) and "Distance" not in words(path) and path.stat().st_size < 50_000


def test_the_page_spares_a_users_own_and_is_not_written_for_a_flatfile_alone(tmp_path):
    results = Results([made_up()[0]])
    results.write(tmp_path, flatfile_only=True)
    assert not list(tmp_path.glob("*.html"))
    (tmp_path / "index.html").write_text("mine")
    for _ in range(2):
        (report,) = results.write(tmp_path, figures=False)
    assert sorted(path.name for path in tmp_path.glob("*.html")) == ["index-2.html", "index.html"]
    assert (tmp_path / "index.html").read_text() == "mine"
    assert f'href="./{report.parent.name}/report.html"' in (tmp_path / "index-2.html").read_text(encoding="utf-8")
    assert 'href="../index-2.html#' in report.read_text(encoding="utf-8")
