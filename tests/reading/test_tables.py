import re
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lightning_app import InputError, read

TIME_S = np.arange(60) / 100
NORTH, EAST = np.random.default_rng(0).normal(size=(2, 60)).round(4)
EAST[7] = np.nan
FRAME = pd.DataFrame({"Time (s)": TIME_S, "North (g)": NORTH, "East (gal)": EAST})
CLEAN = FRAME.to_csv(index=False)
HEADING, BODY = CLEAN.split("\n", 1)
COLUMN = "".join(f"{value}\n" for value in NORTH)


def timed(times, heading="time,acc\n"):
    return heading + "".join(
        f"{time},{value}\n" for time, value in zip(times, np.resize(NORTH, len(times)), strict=True)
    )


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        (tmp_path / "table.csv").write_bytes(text.encode())
        return read(tmp_path / "table.csv", **options)

    return read_text


def assert_same(records):
    north, east = sorted(records, key=lambda record: record.component.lower(), reverse=True)
    assert [(record.dt_s, record.units) for record in records] == [(0.01, "m/s2")] * 2
    assert (north.component.lower(), east.component.lower()) == ("north", "east")
    np.testing.assert_array_equal(north.values, NORTH * 9.80665)
    np.testing.assert_array_equal(east.values, EAST * 0.01)


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "tabs and decimal commas": FRAME.to_csv(index=False, sep="\t", decimal=","),
    "blanks": FRAME.to_string(index=False),
    "blanks and decimal commas": FRAME.to_string(index=False, decimal=","),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "titles": f"2019 Ridgecrest, station 5\nExported,2020-01-01,\nGain,2.5\n\n{CLEAN}",
    "titles like data": f"2020-01-13,run 4\n2020\n{CLEAN}",
    "comments": f"# made by hand\n# {HEADING}\n{BODY}# end\n",
    "blank rows": CLEAN.replace("\n", "\n\n", 9) + ",,\n,,\n",
    "padded": CLEAN.replace(",", "  ,  ").replace("\n", " \n "),
    "upper case": CLEAN.upper(),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "row of units": f"Time,North,East\ns,g,gal\n{BODY}",
    "spoken units": f"Time (sec.),North (g's),East (gal)\n{BODY}",
    "suffixes": f"time_s,north [g],east_cm_s2\n{BODY}",
    "with an index": FRAME.to_csv(),
    "time last": FRAME.iloc[:, ::-1].to_csv(index=False),
    "milliseconds": FRAME.assign(**{"Time (s)": np.arange(60) * 10}).to_csv(index=False).replace("(s)", "(ms)"),
    "a column of text": FRAME.assign(station="ABC").to_csv(index=False),
    "typographic minus": CLEAN.replace("-", "−"),
    "a stated fill value": "Missing value: -1,5\n" + FRAME.to_csv(index=False, na_rep="-1,5", sep=";", decimal=","),
    "newest first": FRAME[::-1].to_csv(index=False),
    "each row twice": FRAME.loc[FRAME.index.repeat(2)].to_csv(index=False),
    "downloads that overlap": pd.concat([FRAME[:40], FRAME[5:]]).to_csv(index=False),
    "a column of nines": FRAME.assign(gust=99.0, tide=np.nan).to_csv(index=False),
    "a sparse row of units": "Time (s),North,East,a,b,c\n,g,gal,,,\n" + BODY.replace("\n", ",x,y,z\n"),
    "a heading on two lines": CLEAN.replace("North (g)", '"North\n(g)"'),
    "notes on two lines": FRAME.assign(note="calm,\nthen gusts").to_csv(index=False),
    "notes that begin with a number": FRAME.assign(note="2 of 3 fixed").to_csv(index=False),
    "totals below": CLEAN + ",,\nTotal,1.5,2.5\nMax,0.5,0.25\n",
    "absent as a word": FRAME.to_csv(index=False, na_rep="n/a"),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", SAVED)
def test_a_table_is_the_same_however_it_was_saved(read_text, way):
    assert_same(read_text(SAVED[way]))


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(["Notes"]).to_excel(book, sheet_name="About", index=False, header=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Shake table, run 4"
    assert_same(read(tmp_path / "book.xlsx"))


@pytest.mark.parametrize(
    "text",
    [
        f"a name\n60 0.01\n{COLUMN}",
        f"dt = 10 ms\nacc\n{COLUMN}".replace(".", ","),
        f"# Sampling rate (Hz): 100\n{COLUMN}\n\n",
        " 60  0.01\n" + timed(TIME_S + 0.01, "").replace(",", "   "),
        timed(TIME_S, ""),
        timed(TIME_S, ",0\n"),
        "NPTS=60, DT=0.01\n" + "".join(" ".join(map(str, NORTH[at : at + 8])) + "\n" for at in range(0, 60, 8)),
    ],
    ids=["count and step", "stated step", "stated rate", "count above times", "no names", "pandas", "wrapped"],
)
def test_one_channel_with_its_step_in_the_file(read_text, text):
    (record,) = read_text(text)
    assert (record.dt_s, record.units, record.quantity) == (0.01, "unknown", "unknown")
    np.testing.assert_array_equal(record.values, NORTH)


@pytest.mark.parametrize(
    ("layout", "known"),
    [
        ("%Y-%m-%dT%H:%M:%S.%fZ", True),
        ("%Y/%m/%d %H:%M:%S.%f", True),
        ("%Y-%m-%d,%H:%M:%S.%f", True),
        ("%d.%m.%Y %H:%M:%S.%f", True),
        ("%d %b %Y %H:%M:%S.%f", True),
        ("%d/%m/%Y %H:%M:%S.%f", False),
        ("%H:%M:%S.%f", False),
    ],
)
def test_time_as_dates(read_text, layout, known):
    start = datetime(2020, 3, 4, 10, 59, 59, 800_000, tzinfo=UTC)
    (record,) = read_text(timed(pd.date_range(start, periods=60, freq="10ms").strftime(layout), ""))
    assert (record.dt_s, record.start_time) == (0.01, start if known else None)
    np.testing.assert_array_equal(record.values, NORTH)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([0.5, 4, 50, 60, 128, 200, 256]), st.floats(0, 0.8), st.integers(3, 6), st.integers(0, 99))
def test_absent_rows_are_lost_samples_even_with_rounded_times(read_text, rate_hz, share, decimals, seed):
    kept = np.random.default_rng(seed).random(900) >= share
    kept[[0, -1]], kept[300:450] = True, False
    (record,) = read_text(timed((np.flatnonzero(kept) / rate_hz).round(decimals), "t (s),a\n"), detect=False)
    assert record.dt_s == 1 / rate_hz
    assert np.array_equal(record.missing, ~kept) and record.metadata["uncovered_samples"] == (~kept).sum()
    assert len(record.findings) == 1


def test_jitter_is_reported(read_text):
    (record,) = read_text(timed(TIME_S + np.random.default_rng(0).uniform(-5e-4, 5e-4, 60)))
    assert record.dt_s == 0.01 and "moved" in record.findings[0]
    np.testing.assert_array_equal(record.values, NORTH)


def test_an_empty_line_in_one_column_is_never_guessed_silently(read_text):
    text = "1.5\n2.5\n\n3.5\n0.5\n"
    (record,) = read_text(text, dt_s=1)
    np.testing.assert_array_equal(record.values, [1.5, 2.5, np.nan, 3.5, 0.5])
    assert "line 3" in record.findings[-1] and "blank_lines=" in record.findings[-1]
    assert read_text(text, dt_s=1, blank_lines="skip")[0].values.size == 4
    with pytest.raises(InputError, match="blank_lines="):
        read_text(COLUMN.replace("\n", "\n\n"), dt_s=1)


@pytest.mark.parametrize("absent", ["", '""', "NaN"])
def test_gaps_at_the_edges_keep_the_length(read_text, absent):
    values = np.sin(2 * np.pi * 2 * np.arange(1000) * 0.01 + 0.3)
    values[:50] = values[53:60] = values[-50:] = np.nan
    text = "acc\n" + "".join(f"{value}\n" for value in values).replace("nan", absent)
    np.testing.assert_array_equal(read_text(text, dt_s=0.01)[0].values, values)


def test_a_quoted_empty_cell_at_an_edge_is_a_lost_sample(read_text):
    values = np.r_[np.nan, NORTH, np.nan]
    np.testing.assert_array_equal(read_text(pd.Series(values, name="a").to_csv(index=False), dt_s=1)[0].values, values)


def test_metres_and_speeds_are_ground_motion_only_where_something_says_so(read_text):
    def quantities(heading, **options):
        return [(record.units, record.quantity) for record in read_text(f"t,{heading}\n{BODY}", **options)]

    assert quantities("wind (m/s),wave (cm)") == [("m/s", "unknown"), ("m", "unknown")]
    assert quantities("acc (g),vel (cm/s)") == [("m/s2", "acceleration"), ("m/s", "velocity")]
    assert quantities("a,b", units="cm/s", quantity="velocity") == [("m/s", "velocity")] * 2
    assert quantities("a,b", units="kPa") == [("kPa", "unknown")] * 2
    with pytest.raises(InputError, match="holds velocity"):
        quantities("acc,velocity", units="g")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Some prose, and no numbers.\n", "no table"),
        (COLUMN, "dt_s="),
        (timed(range(60), ""), "samples or seconds"),
        (timed(np.r_[TIME_S[:30], TIME_S[20:50]]), "backwards at line 32"),
        (timed(np.r_[TIME_S[:30], TIME_S[20:50]], ""), "backwards at line 31"),
        (timed(TIME_S.round(1)), "repeats at line 3"),
        (timed(np.geomspace(0.01, 10, 60)), "too uneven"),
        ("t,a\n" + "".join(f"{time},-999\n" for time in TIME_S), "fill value"),
        (timed(np.r_[TIME_S, 0.6 + 2 * TIME_S]), "100 Hz, and 50 Hz"),
        (timed(np.r_[TIME_S, 1e8 + TIME_S]), "start= and end="),
        (timed(43894.5 + np.arange(60) / 86400), "day numbers"),
        (timed([f"0{day}/02/2020" for day in range(1, 9)]), "day or the month"),
        (timed(TIME_S, "Period (s),PSA (g)\n"), "spectrum"),
        (timed(TIME_S, "T (s),Sa (g)\n"), "spectrum"),
        ("1" * 100_000, "too long"),
        (timed(TIME_S, "Frequency,Amplitude\n"), "spectrum"),
        (CLEAN.replace("0.05,", "0.05,oops"), "line 7 has 'oops"),
        (f"dt=1\nacc\n#DIV/0!\n{COLUMN}", "line 3 has '#DIV/0!'"),
        (CLEAN.replace("0.05,", "0.05,1,2,"), "line 7 does not fit"),
        (CLEAN[: CLEAN.rindex(",")], "cut short in line 61"),
        (re.sub(" +NaN", "", FRAME.to_string(index=False)), "line 9 lacks a value"),
        (f"70 0.01\n{COLUMN}", "announces 70 samples"),
        ("level, m\n3,25\n1,75\n4,5\n", "one number or two"),
        (timed(TIME_S, "").replace(".", ","), "commas both"),
        ("".join(f"{at};{990 + at:,}\n" for at in range(-20, 20)), "thousands"),
        (f"60\n0.01\n{COLUMN}", "60 in the first row"),
        ("090,360\n" + timed(NORTH, ""), "360 in the first row"),
        ("".join(f"{value:.4e}\n" for value in np.resize(NORTH, 120))[:-5], "cut short in line 120"),
        (timed(pd.date_range("2020-01-01", periods=60).strftime("%Y%m%d"), "date,a\n"), "plain digits"),
        (timed(pd.date_range("2020-01-01 10:00", periods=200, freq="s").strftime("%H%M%S")), "plain digits"),
        (timed(43_843 + np.arange(60) / 144), "day numbers"),
        (timed(737_000 + np.arange(60) / 24), "day numbers"),
        ("".join(f"{time},1.5,{time + 0.005},2.5\n" for time in TIME_S), "several time columns"),
        ("year,month,day,hour,a\n2020,1,1,0,1.5\n2020,1,1,1e20,2.5\n", "line 3 has no readable time"),
        (timed([f"0000-01-01 00:00:0{second}" for second in range(9)]), "line 2 has no readable time"),
        (f"fs,50,50\nacc\n{COLUMN}", "dt_s="),
        (f"Sampling rate: 1,000 Hz\n{COLUMN}", "dt_s="),
        (f"Sampling frequency: 1 per minute\n{COLUMN}", "dt_s="),
        ("3,25\n1,75\n4,5\n", "one number or two"),
        (timed(TIME_S).replace(str(NORTH[3]), "inf"), "sample 3 is infinite"),
        ("1\n" * 20_100_000, "limit"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_tables_are_refused_by_cause(read_text, text, cause):
    with pytest.raises(InputError, match=rf"table\.csv: .*{cause}"):
        read_text(text)


@pytest.mark.slow
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*'0123,,;\t \n\n\n.-":#', "0.5", "time", "NaN", "2020-01-02", "10:00"]), max_size=40))
def test_any_text_is_read_or_refused(read_text, pieces):
    try:
        assert read_text("".join(pieces), dt_s=1)
    except InputError as error:
        assert "table.csv: " in str(error)


def test_npy_holds_one_channel_or_a_table(tmp_path):
    np.save(tmp_path / "one.npy", EAST)
    np.testing.assert_array_equal(read(tmp_path / "one.npy", dt_s=0.5)[0].values, EAST)
    np.save(tmp_path / "table.npy", FRAME.to_numpy().T)
    assert [record.dt_s for record in read(tmp_path / "table.npy")] == [0.01, 0.01]
    np.save(tmp_path / "objects.npy", np.array([{}, 1]))
    with pytest.raises(InputError, match="Python objects"):
        read(tmp_path / "objects.npy", dt_s=1)


@pytest.mark.parametrize(
    ("line", "dt_s"),
    [
        ("dt = 500 us", 5e-4),
        ("dt: 1/200", 0.005),
        ("DT=5.E-3", 0.005),
        ("dt=0.5D-02,NPTS=60", 0.005),
        ("Sampling interval: 10 min", 600),
        ("Time step (h);1;", 3600),
        ("Sampling rate: 10 ms", 0.01),
        ("Sampling frequency,2,kHz", 5e-4),
        ("Sampling period: 5 milliseconds", 0.005),
    ],
)
def test_a_stated_step_keeps_its_units(read_text, line, dt_s):
    assert read_text(f"{line}\nacc\n{COLUMN}")[0].dt_s == pytest.approx(dt_s)


@pytest.mark.parametrize("heading", ["ms,a", "millis,a", "timeMs,a", "Time (msec.),a", "Time units: ms\ntime,a"])
def test_milliseconds_however_they_are_named(read_text, heading):
    assert read_text(timed(np.arange(60) * 10, heading + "\n"))[0].dt_s == 0.01


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        (timed(np.arange(60) * 10), "taken as seconds"),
        (timed(100 + TIME_S), "puts at 100 s"),
        (timed([f"10:{minute:02}" for minute in range(60)]), "hours and minutes"),
        (timed(TIME_S, "Scale factor: 0.001\ntime,acc (g)\n"), "scale factor"),
    ],
    ids=lambda value: value[:16],
)
def test_what_was_assumed_is_reported(read_text, text, doubt):
    assert doubt in read_text(text)[0].findings[-1]


def test_units_that_replace_the_files_are_reported(read_text):
    assert "counts" in read_text(timed(TIME_S, "t,a (counts)\n"), units="g")[0].findings[0]


@pytest.mark.parametrize(
    ("name", "units", "encoding"),
    [
        *(("Süd", "m/s²", encoding) for encoding in ("utf-8", "cp1252", "utf-16", "utf-32")),
        ("é − 1", "m/s²", "utf-8"),
        ("東西 加速度", "m/s2", "cp932"),
        ("东西向加速度", "m/s2", "gbk"),
        ("ускорение север", "m/s2", "cp1251"),
    ],
)
def test_any_usual_encoding_gives_the_same_name_and_units(tmp_path, name, units, encoding):
    (tmp_path / "a.csv").write_text(timed(TIME_S, f"t,{name} ({units})\n"), encoding=encoding)
    (record,) = read(tmp_path / "a.csv")
    assert (record.component, record.units) == (name.replace("−", "-"), "m/s2")
    np.testing.assert_array_equal(record.values, NORTH)


@pytest.mark.parametrize(
    ("heading", "names", "units"),
    [
        ("Station A\ntime,EW,NS", ["EW", "NS"], "unknown"),
        ("Station,ABC,5\ntime,F,G", ["F", "G"], "unknown"),
        ("time,Acc EW,Acc NS", ["Acc EW", "Acc NS"], "unknown"),
        ("time,acc (EW) (g),acc(g) NS", ["acc (EW)", "acc NS"], "m/s2"),
        ("Elevation units: m\nData units: g\ntime,a,b", ["a", "b"], "m/s2"),
    ],
)
def test_names_are_told_from_units(read_text, heading, names, units):
    records = read_text(f"{heading}\n{BODY}")
    assert [(record.component, record.units) for record in records] == [(name, units) for name in names]


@pytest.mark.parametrize("name", ["EW velocity", "velx", "groundVel"])
def test_a_velocity_is_known_by_any_word_of_its_name(read_text, name):
    with pytest.raises(InputError, match="holds velocity"):
        read_text(timed(TIME_S, f"time,{name}\n"), units="g")


def test_the_row_above_tells_a_decimal_comma_from_a_separator(read_text, tmp_path):
    pairs = "3,25\n1,75\n4,5\n"
    assert read_text(f"Station A, run 2\nacc\n{pairs}", dt_s=1)[0].values.tolist() == [3.25, 1.75, 4.5]
    assert read_text(f"Station A\nEW,NS\n{pairs}", dt_s=1)[1].values.tolist() == [25, 75, 5]
    pd.DataFrame([[3, 25], [1, 75], [4, 5]]).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    assert read(tmp_path / "a.xlsx", dt_s=1)[1].values.tolist() == [25, 75, 5]


@pytest.mark.parametrize(
    ("heading", "layout"),
    [
        ("#YY MM DD hh mm WVHT\n#yr mo dy hr mn m\n", "%Y %m %d %H %M {value}"),
        ("time,level\n", "%H:%M:%S,{value}"),
        ("time,level\n", "%Y-%m-%d %H:%M:%S UTC,{value}"),
        ("level,Tid\n", "{value},{seconds}"),
    ],
    ids=["calendar", "past midnight", "zone by name", "time on the right"],
)
def test_absent_rows_are_found_with_any_clock(read_text, heading, layout):
    dates = pd.date_range("2020-01-31 20:00", periods=60, freq="10min").strftime(layout)
    rows = [row.format(value=NORTH[at], seconds=600 * at) + "\n" for at, row in enumerate(dates)]
    (record,) = read_text(heading + "".join(rows[:30] + rows[35:]))
    assert record.dt_s == 600
    np.testing.assert_array_equal(record.values, np.r_[NORTH[:30], [np.nan] * 5, NORTH[35:]])


@pytest.mark.parametrize("per_line", [8, 240])
def test_a_series_along_the_lines_keeps_its_gaps(read_text, per_line):
    values = np.sin(np.arange(240) / 9).round(5)
    values[37:60] = np.nan
    (record,) = read_text("".join(" ".join(map(str, row)) + "\n" for row in values.reshape(-1, per_line)), dt_s=1)
    np.testing.assert_array_equal(record.values, values)


def test_a_wrong_clock_outside_the_window_does_not_bend_the_grid(read_text):
    dates = pd.date_range("2020-01-13", periods=60, freq="10ms").to_series()
    dates.iloc[:5] -= pd.Timedelta(days=18_000, milliseconds=4)
    (record,) = read_text(timed(dates.dt.strftime("%Y-%m-%dT%H:%M:%S.%f")), start=np.datetime64("2020-01-01"))
    assert (record.dt_s, record.start_time) == (0.01, datetime(2020, 1, 13, 0, 0, 0, 50_000, tzinfo=UTC))
    np.testing.assert_array_equal(record.values, NORTH[5:])


@pytest.mark.parametrize(("units", "scale"), [("µg", 9.80665e-6), ("µm/s²", 1e-6), ("µm", 1e-6)])
def test_micro_in_windows_1252_stays_micro(tmp_path, units, scale):
    (tmp_path / "a.csv").write_text(timed(TIME_S, f"t,a ({units})\n"), encoding="cp1252")
    (record,) = read(tmp_path / "a.csv")
    assert record.component == "a"
    np.testing.assert_allclose(record.values, scale * np.asarray(NORTH))


@pytest.mark.parametrize("window", [{}, {"end": 1}])
def test_a_table_past_the_limit_is_told_to_be_split(tmp_path, window):
    (tmp_path / "a.csv").write_bytes(b"1\n" * 21_000_000)
    with pytest.raises(InputError, match="split it"):
        read(tmp_path / "a.csv", dt_s=0.01, **window)


@pytest.mark.parametrize(("heading", "name"), [("acc\n-\n", "acc"), ("sep=,\n", "channel")])
def test_what_a_spreadsheet_puts_above_one_column_is_no_sample_and_no_name(read_text, heading, name):
    (record,) = read_text(heading + COLUMN, dt_s=0.01)
    assert record.component == name
    np.testing.assert_array_equal(record.values, NORTH)


def test_two_stray_quotation_marks_never_swallow_the_rows_between_them(read_text):
    notes = np.where(np.isin(np.arange(NORTH.size), [10, 11]), '"', "ok")
    with pytest.raises(InputError, match="line 12"):
        read_text("a,note\n" + "".join(f"{value},{note}\n" for value, note in zip(NORTH, notes, strict=True)), dt_s=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Date,Time,a\n" + "".join(f"44269,10:00:{at:02},{at % 7}\n" for at in range(30)), "format them as dates"),
        (CLEAN.replace("\n0.3,", "\n\0\0\0\n0.3,"), "zero bytes in line 32"),
    ],
    ids=["day numbers beside times of day", "a power cut"],
)
def test_a_spoilt_table_is_refused_by_its_cause(read_text, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text)


def test_columns_of_the_calendar_may_stand_anywhere(read_text):
    rows = "".join(f"{NORTH[hour]},{NORTH[hour] - 9},{hour},14,3,2021\n" for hour in range(24))
    level, least = read_text("level,min,hour,day,month,year\n" + rows)
    assert (level.dt_s, level.start_time.isoformat(), least.component) == (3600, "2021-03-14T00:00:00+00:00", "min")


def test_units_that_follow_each_value_after_a_blank_are_kept(read_text):
    (record,) = read_text("acc (cm/s2)\n" + "".join(f"{value} cm/s2\n" for value in NORTH), dt_s=0.01)
    assert (record.component, record.units, record.findings) == ("acc", "m/s2", ())
    np.testing.assert_allclose(record.values, np.divide(NORTH, 100))


def test_a_word_before_the_first_count_makes_no_heading(read_text):
    with pytest.raises(InputError, match="line 2"):
        read_text("counts\nabout -1701\n" + "-5775\n329\n130\n" * 9, dt_s=0.01)
