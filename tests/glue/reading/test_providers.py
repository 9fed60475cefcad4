"""Each provider's format, on small files written here."""

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lightning_app import InputError, read

GAL = np.round(np.random.default_rng(0).normal(size=43) * 150, 1)
PEAK = np.abs(GAL).max()
START = datetime(2019, 7, 28, 16, 9, 5, 500_000, tzinfo=UTC)


def block(values, layout, per_line):
    words = [layout % value for value in values]
    return "".join("".join(words[at : at + per_line]) + "\n" for at in range(0, len(words), per_line))


def numbered(count, unknown, known):
    return [known.get(number, unknown) for number in range(1, count + 1)]


def at2(size="NPTS=   43, DT=   .0200 SEC,", kind="ACCELERATION TIME SERIES IN UNITS OF G"):
    title = "PEER NGA STRONG MOTION DATABASE RECORD\nKobe, Japan, 1/16/1995, Hill, top, 90"
    return f"{title}\n{kind}\n{size}\n{block(GAL / 980.665, '%15.7E', 5)}"


def esm(kind="ACCELERATION", units="cm/s^2", start="20190728_160905.500", peak=PEAK):
    header = (
        f"EVENT_NAME: GREECE\nMAGNITUDE_W: \nMAGNITUDE_L: 4.6\nSTATION_CODE: ABC\nSAMPLING_INTERVAL_S: 0.020000\n"
        f"DATE_TIME_FIRST_SAMPLE_YYYYMMDD_HHMMSS: {start}\nNDATA: 43\nSTREAM: HNE\nUNITS: {units}\n"
        f"PGA_CM/S^2: {-peak}\nDATA_TYPE: {kind}\nUSER5: \n"
    )
    return header + block(GAL, "%.6f", 1)


def itaca():
    header = (
        "Event Date & Time             : 2009-04-06 01:32:39\nStation Code / Name           : ABC / A town\n"
        "Orientation                   : NS\nTime Increment (s)            : 0.02\n"
        "Number of Data                : 43\nAccelaration time series in m/s/s\n"
    )
    return header + block(GAL / 100, "%14.7E", 5)


def cosmos(kind="acceleration", units="cm/sec2(04)"):
    integers = numbered(100, -999, {40: 2019, 42: 7, 43: 28, 44: 16, 45: 9})
    return (
        f"Corrected {kind}    (Format v01.20 with 4 text lines)\nRecord of a test\nStatn No: 1 Code:AK-ABC\n"
        f"Sta Chan   1: 360 Deg (Rcrdr Chan 1)\n"
        f" 100 Integer-header values follow on  10 lines, Format= (10I8)\n{block(integers, '%8d', 10)}"
        " 100 Real-header values follow on  20 lines, Format= (5F15.6)\n"
        + block(numbered(100, -999, {30: 5.5, 34: 0.005, 62: 20}), "%15.6f", 5)
        + f'   1 Comment line(s) follow, each starting with a "|":\n| A comment\n'
        f"      43 {kind} pts, approx    1 secs, units={units},Format=(8F10.5)\n{block(GAL, '%10.5f', 8)}"
        "End-of-data for Chan 1\n"
    )


def csmip(channel=1, direction="360 Deg"):
    header = numbered(25, "", {1: "Corrected accelerogram", 3: "A TEST", 8: f"Chan  {channel}: {direction}"})
    header[4:6] = "X   Start time:  7/28/19, 09:09:05.5 PDT", "Station No. ABC   40.941N, 123.633W"
    series = "".join(
        f"    43 points of {kind} data equally spaced at  .020 sec, in {units}. (8f10.5)\n{block(values, '%10.5f', 8)}"
        for kind, units, values in (("accel", "cm/sec2", GAL), ("veloc", "cm/sec", GAL / 9), ("displ", "cm", GAL / 99))
    )
    numbers = block([0] * 100, "%5d", 16) + block([0] * 100, "%10.3f", 8)
    return "\n".join(header) + f"\n{numbers}{series}/&  ---  End of data for channel  {channel}  ---\n"


def smc(kind="2 CORRECTED ACCELEROGRAM", rate_hz=50):
    header = numbered(11, "*", {1: kind, 6: "station = ABC     component=    up"})
    integers = numbered(48, -32768, {2: 2019, 3: 209, 4: 16, 5: 9, 6: 5, 7: 500, 16: 1, 17: 43})
    numbers = block(integers, "%10d", 8) + block(numbered(50, 1.7e38, {2: rate_hz}), "%15.7E", 5)
    return "\n".join(header) + f"\n{numbers}| A comment\n{block(GAL, '%10.3E', 8)}"


def geonet(component="S16W"):
    lines = {
        1: "Corrected accelerogram 2019_ABC GNS Science",
        2: "Site ABC      39 56 38S  176 35 04E",
        10: "Number of points    43    Duration 0.84 sec",
        11: "Instrument corrected data at 0.020 sec intervals",
        13: f"Component {component}  Longitudinal Accelerometer Axis",
    }
    integers = numbered(40, 0, {9: 2019, 10: 7, 19: 28, 20: 16, 34: 43, 35: 43, 36: 43, 39: 9, 40: 5500})
    numbers = block(integers, "%8d", 10) + block([0.005] * 60, "%8.3f", 10)
    series = "".join(block(values, "%8.1f", 10) for values in (GAL * 10, GAL, GAL / 10))
    return "\n".join(numbered(16, "-", lines)) + f"\n{numbers}{series}"


# name: (text, components, start time)
FILES = {
    "at2": (at2(), ["90"], None),
    "old at2": (at2("43    0.0200    NPTS, DT"), ["90"], None),
    "esm": (esm(), ["HNE"], START),
    "afad": (esm("Acceleration", start="28/07/2019 16:09:05.50000"), ["HNE"], START),
    "itaca": (itaca(), ["NS"], None),
    "cosmos": (cosmos() + cosmos("velocity", "cm/sec(05)"), ["360 Deg"], START),
    "csmip": (csmip() + csmip(2, "Up"), ["360 Deg", "Up"], START),
    "old csmip": (
        csmip().upper().replace(", IN CM/SEC2. (8F10.5)", ". (UNITS: CM/SEC/SEC)") + "\x1a",
        ["360 DEG"],
        START,
    ),
    "smc": (smc(), ["up"], START),
    "geonet": (geonet() + geonet("Up"), ["S16W", "Up"], START),
}
each_format = pytest.mark.parametrize("name", FILES)
corruptions = settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, **options):
        path = tmp_path / "record.dat"
        path.write_bytes(text.encode())
        return read(path, **options)

    return read_text


def assert_right(records):
    for record in records:
        assert (record.dt_s, record.units, record.quantity) == (0.02, "m/s2", "acceleration")
        np.testing.assert_allclose(record.values, GAL / 100, rtol=1e-6)


@each_format
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("\n", "   \n")])
def test_every_channel_is_read_in_si(read_text, name, mark, line_end):
    text, components, start = FILES[name]
    records = read_text(mark + text.replace("\n", line_end))
    assert_right(records)
    assert [(record.component, record.start_time, record.findings) for record in records] == [
        (component, start, ()) for component in components
    ]
    assert records[0].metadata["station"] == ("Hill, top" if "at2" in name else "ABC")


def right_or_refused(read_text, text):
    try:
        records = read_text(text)
    except InputError as error:
        assert "record.dat: " in str(error) and "\n" not in str(error)
    else:
        assert_right(records)


@each_format
@corruptions
@given(data=st.data())
def test_a_cut_file_is_right_or_refused(read_text, name, data):
    text = FILES[name][0]
    lost = data.draw(st.integers(1, 30) | st.integers(1, len(text)))
    right_or_refused(read_text, text[:-lost])


@each_format
@corruptions
@given(data=st.data())
def test_a_corrupted_file_is_right_or_refused(read_text, name, data):
    # One digit for another is left out: these formats have no checksum, so no reader can tell.
    lines = FILES[name][0].split("\n")
    at = data.draw(st.integers(0, len(lines) - 1))
    line = lines[at]
    column = data.draw(st.integers(0, len(line)))
    garbled = line[:column] + data.draw(st.sampled_from("x*\0é_")) + line[column + 1 :]
    lines[at : at + 1] = data.draw(st.sampled_from([[], [line, line], [garbled], [line, ""]]))
    right_or_refused(read_text, "\n".join(lines))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (at2("NPTS=   50, DT=   .0200 SEC,"), "announces 50 samples, but 43 follow"),
        (at2("NPTS=   40, DT=   .0200 SEC,"), "announces 40 samples, but 43 follow"),
        (at2("NPTS=   43, DT=   .0000 SEC,"), "time step is 0 s"),
        (esm(peak=PEAK * 100), "header gives a peak"),
        (esm("VELOCITY"), "DATA_TYPE is velocity"),
        (esm("ACCELERATION RESPONSE SPECTRUM"), "spectrum"),
        (smc("5 RESPONSE SPECTRA"), "spectrum"),
        (smc(rate_hz=1.7e38), "not evenly spaced"),
        ("Response and Fourier amplitude spectra (78 periods)\n" + csmip(), "spectrum"),
        ("Per(s)PSA @ damp 02%\n0.000 7.7E-003\n", "spectrum"),
        (cosmos("response spectra"), "spectrum"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_are_refused_by_cause(read_text, text, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text)


@pytest.mark.parametrize(
    "text", [esm("VELOCITY", "cm/s"), smc("3 VELOCITY"), cosmos("velocity", "cm/sec(05)")], ids=len
)
def test_velocity_stays_velocity(read_text, text):
    (record,) = read_text(text)
    assert (record.units, record.quantity) == ("m/s", "velocity")
    with pytest.raises(InputError, match="states its own units"):
        read_text(text, units="g")


def test_channels_with_one_name_are_told_apart(read_text):
    assert [record.component for record in read_text(csmip(1, "Up") + csmip(2, "Up"))] == ["Up #1", "Up #2"]
