"""Each provider's format, on small files written here."""

from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from lightning_app import InputError, read

GAL = np.round(np.random.default_rng(0).normal(size=43) * 150, 1)
TIME_S = np.arange(43) * 0.02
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


def cosmos(kind="acceleration", units="cm/sec2(04)", title="Corrected", values=GAL, layout="8F10.5", end="End-of-data"):
    integers = numbered(100, -999, {40: 2019, 42: 7, 43: 28, 44: 16, 45: 9, 21: 340, 55: 20})
    return (
        f"{title} {kind}    (Format v01.20 with 4 text lines)\nRecord of a test\nStatn No: 1 Code:AK-ABC\n"
        f"Sta Chan   1: 360 Deg (Rcrdr Chan 1)\n"
        f" 100 Integer-header values follow on  10 lines, Format= (10I8)\n{block(integers, '%8d', 10)}"
        " 100 Real-header values follow on  20 lines, Format= (5F15.6)\n"
        + block(numbered(100, -999, {22: 980.665, 30: 5.5, 34: 0.005, 42: 4808.51996, 47: 2, 62: 20}), "%15.6f", 5)
        + f'   1 Comment line(s) follow, each starting with a "|":\n| A comment\n'
        f"      43 {kind} pts, approx    1 secs, units={units},Format=({layout})\n"
        f"{block(values, '%' + layout[2:] + 'f', 8)}{end} for Chan 1\n"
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


def smc(kind="2 CORRECTED ACCELEROGRAM", rate_hz=50, values=GAL):
    header = numbered(11, "*", {1: kind, 6: "station = ABC     component=    up"})
    integers = numbered(48, -32768, {2: 2019, 3: 209, 4: 16, 5: 9, 6: 5, 7: 500, 16: 1, 17: len(values)})
    numbers = block(integers, "%10d", 8) + block(numbered(50, 1.7e38, {2: rate_hz}), "%15.7E", 5)
    return "\n".join(header) + f"\n{numbers}| A comment\n{block(values, '%10.3E', 8)}"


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


def geonet_v1a():
    lines = (
        geonet("N25E")
        .replace("Corrected", "Uncorrected")
        .replace("      43      43      43", "      43       0       0")
    )
    raw = "Raw readings in units of 1.00 mm/s/s  at intervals of 0.020 s"
    return "".join(lines.replace("Instrument corrected data at 0.020 sec intervals", raw).splitlines(True)[:31])


def pairs(values, time_s=TIME_S):
    return np.c_[time_s, values].ravel()


def volume_1(lines, data):
    header = numbered(13, "", {1: "UNCORRECTED ACCELEROGRAM DATA", **lines})
    return "\n".join(header) + "\n" + block([0] * 100, "%5d", 16) + block([0] * 50, "%10.3f", 8) + data


def csmip_v1(announced=43):
    lines = {
        4: "X  Start time:  7/28/19, 16:09: 5.5 UTC (GPS)",
        5: "Station Id. ABC  34.009N, 117.951W",
        7: "Chan  2:  Up",
    }
    announcement = f"    {announced} Accelerogram points at 50 pts/sec in units of g.       Format: (6f12.9)\n"
    return volume_1(lines, announcement + block(GAL / 980.665, "%12.9f", 6) + "/&  ---  End of Data  ---\n")


def csmip_raw():
    lines = {4: "X  TRIGGER TIME: 07/28/19, 16:09:05.5 UTC", 5: "STATION NO. ABC", 7: "CHAN  1:  90 DEG"}
    announcement = "   43 POINTS OF ACCEL DATA EQUALLY SPACED AT .020 SEC.  (UNITS: CM/SEC/SEC)\n"
    return volume_1(lines, announcement + block(GAL, "%9.3f", 8) + "/&  ---  END OF DATA  ---\n")


def renadic(name="EW", origin="7/28/2019 16:09:05.500"):
    lines = {
        3: f"{origin} (GMT)    (ORIGIN: {origin} GMT)",
        4: "        TRIGGER TIME: 7/28/2019 16:09:15.500 GMT",
        5: "STATION NO.          0.000N    0.000E  QDR       S/N  760 (3  CHNS OF 3  AT STA)",
        6: "VIÑA DEL MAR S/N ABC",
        7: f"CHAN  1: {name}       (STA CHN:  1)",
        8: "UNIVERSIDAD DE CHILE - RENADIC",
        11: "NO. OF POINTS =     43  RECORD LENGTH =  0.860 SEC",
        12: f"UNITS OF UNCOR ACCEL ARE SEC AND G/10.     MAX  = {PEAK / 980.665:.3f} G, AT   0.1 SEC",
    }
    return volume_1(lines, block(pairs(GAL / 98.0665), "%12.9f", 10) + "/&  ---  END OF DATA  ---\n")


def bhrc(name="L1"):
    lines = {
        1: "* VOL1DS FILE:  ABC/01",
        3: "Origin Time : 2019/07/28   16:09:01",
        7: f"COMP {name}",
        8: "A town      Station   37.734 N 47.801 E   Altitude 2026m   Azimuth L 50    T 140",
        9: "Epicenter 38.520 N 46.860 E   FD 12 Km mb5.9   Ms      Mw6.1   M        ML   (BHRC   )",
        11: "NO. OF POINTS =     43      DURATION =    .860",
        12: "UNITS ARE SECONDS AND G/10",
    }
    return volume_1(lines, block(GAL / 98.0665, "%14.7E", 10) + "/&\n")


USC = {
    1: "FILE     0 OF UNCORRECTED ACCELEROGRAM DATA OF VOLUME I:",
    3: "JUL 28, 2019 -1609 GMT",
    5: "STATION USC# ABC   34 17 11N, 118 13 31W            39",
    7: "COMP N08W                                           9",
    9: "EPICENTER -   34 12 48N, 118 32 13W                 35",
    12: "UNITS ARE SEC AND G/10                              22",
}


def usc_v1(values=GAL, time_s=TIME_S, layout="%12.9f"):
    rows = block(pairs(values / 98.0665, time_s), layout, 10).splitlines(True)
    return volume_1({**USC, 11: f"NO. OF POINTS = {len(values)}  DURATION = 1 SEC"}, "".join(f" {row}" for row in rows))


def usc_v2():
    lines = {1: "CORRECTED ACCELEROGRAM  IIBB127 COMP N08W", **{number + 1: line for number, line in USC.items()}}
    lines[15] = "ACCELEROGRAM IS BAND-PASS FILTERED BETWEEN  .225- .325 AND 25.00-27.00 HZ."
    series = "".join(
        f"    43 POINTS OF {kind} DATA EQUALLY SPACED AT   .020 SEC.  IN UNITS {units}\n{block(values, '%10.3f', 8)}"
        for kind, units, values in (("ACC", "CM/SEC/SEC", GAL), ("VEL", "CM/SEC", GAL / 9))
    )
    return "\n".join(numbered(45, "", lines)) + f"\n{series}"


def old_usc_v2():
    """Only the peak has units."""
    lines = usc_v2().replace("  IN UNITS CM/SEC/SEC", "").split("\n")[:52]
    lines[17] = f"PEAK ACCELERATION = {PEAK:10.5f}  CMS/SEC/SEC AT     .640   SEC."
    return "\n".join(lines) + "\n"


def cwb():
    header = (
        "#Earthquake Information\n#Origin Time(GMT+08): 2019/07/29-00:09:01\n#Magnitude(Ml): 6.0\n\n#StationCode: ABC\n"
        "#StartTime(GMT+08): 2019/07/29-00:09:05.500\n#RecordLength(sec): 0.86\n#SampleRate(Hz): 50\n"
        f"#AmplitudeUnit:  gal. DCoffset(corr)\n#AmplitudeMAX. U: {GAL.max()}~ {GAL.min()}\n"
        "#DataSequence: Time U(+); N(+); E(+)\n#Data: 4F10.3\n"
    )
    return header + block(np.c_[TIME_S, GAL, GAL, GAL].ravel(), "%10.3f", 4)


def afad():
    header = (
        "STRONG GROUND MOTION RECORDS OF TURKIYE\nEPICENTER COORDINATES   : 36.91980N-27.44350E\nSTATION ID : ABC\n"
        "RECORD TIME : 28/07/2019 16:09:05.500000 (GMT)\nNUMBER OF DATA : 43\nSAMPLING INTERVAL (sec) : 0.02\n"
        f"RAW PGA VALUES (gal) : (N-S) {PEAK} (E-W) {PEAK} (U-D) {PEAK}\n       N-S          E-W          U-D\n"
    )
    return header + block(GAL.repeat(3), "%13.6f", 3)


def asa(origin="16:09:01", first="16:09:05.50", counts="/43/43"):
    rule = "---------+" * 8
    header = (
        "*****\nARCHIVO ESTANDAR DE ACELERACION:\nCLAVE DE LA ESTACION : ABC\n"
        "COORDENADAS DE LA ESTACION : 16.84851 LAT. N\n      : 99.85157 LONG. W\n"
        "ORIENTACION C1-C6 (rumbo;orientacion)  : /V/S10E\nORIENTACION C7-C12 (rumbo;orientacion) :\n"
        f"INTERVALO DE MUESTREO, C1-C6 (s) : /0.02/0.02\nFECHA DEL SISMO [GMT] : 2019/07/28\n"
        f"HORA EPICENTRO (GMT) : {origin}\nMAGNITUD(ES) : /Mb=5.2/Ms=5.8\nHORA DE LA PRIMERA MUESTRA (GMT) : {first}\n"
        f"NUM. TOTAL DE MUESTRAS, C1-C6 : {counts}\nUNIDADES DE LOS DATOS : Gal (cm/s/s)\n"
        f"{rule}\n   CANAL-1   CANAL-2\n         V      S10E\n{rule}\n"
    )
    return header + block(GAL.repeat(2), "%10.4f", 2)


def saf(units="cm/s2"):
    header = (
        "SESAME ASCII data format (saf) v. 1    (this line must not be modified)\nSAMP_FREQ = 50\nNDAT = 0000043\n"
        f"START_TIME = 2019 07 28 16 09 05.500\n# STA_CODE = old\nSTA_CODE = ABC\nNORTH_ROT = 30\nUNITS = {units}\n"
        "SENSOR_TYPE = Velocity\nCH0_ID = S Z\nCH1_ID = S N\nCH2_ID = S E\n####-------\n"
    )
    return header + block(GAL.repeat(3), "%.1f ", 3)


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
    "geonet v1a": (geonet_v1a(), ["N25E"], START),
    "cosmos v1": (
        cosmos(units="g.   (02)", title="Uncorrected", values=GAL / 980.665, layout="8f12.9", end="/&"),
        ["360 Deg"],
        START,
    ),
    "csmip v1": (csmip_v1(), ["Up"], START),
    "csmip raw": (csmip_raw(), ["90 DEG"], START),
    "old usc v2": (old_usc_v2(), ["N08W"], None),
    "renadic": (renadic() + renadic("V"), ["EW", "V"], START),
    "bhrc": (bhrc() + bhrc("T3"), ["L1", "T3"], None),
    "usc v1": (usc_v1(), ["N08W"], None),
    "usc v2": (usc_v2(), ["N08W"], None),
    "smc pairs": (smc("1 UNCORRECTED ACCELEROGRAM", 1.7e38, pairs(GAL)), ["up"], START),
    "cwb": (cwb(), ["U", "N", "E"], START),
    "old afad": (afad(), ["N-S", "E-W", "U-D"], START),
    "asa": (asa(), ["V", "S10E"], START),
    "saf": (saf(), ["S Z", "S N", "S E"], START),
}
UP = (None, -90)
# name: (the azimuth and dip of each channel, whether it is corrected, and some of its metadata)
HEADERS = {
    "at2": ([(90, 0)], True, {}),
    "esm": ([(90, 0)], False, {"magnitude": 4.6}),
    "itaca": ([(0, 0)], False, {"origin_time": "2009-04-06T01:32:39+00:00"}),
    "cosmos": ([(0, 0)], True, {}),
    "cosmos v1": ([(0, 0)], False, {}),
    "csmip": ([(0, 0), UP], True, {"station_longitude": -123.633}),
    "csmip v1": ([UP], False, {"station_latitude": 34.009}),
    "smc": ([UP], True, {}),
    "geonet": ([(196, 0), UP], True, {"station_latitude": -39.943889}),
    "geonet v1a": ([(25, 0)], False, {}),
    "renadic": ([(90, 0), UP], False, {"station_name": "VIÑA DEL MAR", "station_latitude": None, "origin_time": None}),
    "bhrc": ([(50, 0), (140, 0)], False, {"magnitude": 6.1, "event_longitude": 46.86, "event_depth_km": 12}),
    "usc v1": ([(352, 0)], False, {"origin_time": "2019-07-28T16:09:00+00:00", "event_longitude": -118.536944}),
    "usc v2": ([(352, 0)], True, {"provider_highpass_hz": 0.275, "provider_lowpass_hz": 26}),
    "cwb": ([UP, (0, 0), (90, 0)], False, {"origin_time": "2019-07-28T16:09:01+00:00"}),
    "old afad": ([(0, 0), (90, 0), UP], False, {"event_latitude": 36.9198, "event_longitude": 27.4435}),
    "asa": ([UP, (170, 0)], False, {"magnitude": 5.8, "station_longitude": -99.85157}),
    "saf": ([UP, (30, 0), (120, 0)], False, {}),
}
each_format = pytest.mark.parametrize("name", FILES)
corruptions = settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])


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


@pytest.mark.slow
@each_format
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n"), ("\n", " \N{NO-BREAK SPACE} \n")])
def test_every_channel_is_read_in_si(read_text, name, mark, line_end):
    text, components, start = FILES[name]
    records = read_text(mark + text.replace("\n", line_end))
    assert_right(records)
    assert [(record.component, record.start_time, record.findings) for record in records] == [
        (component, start, ()) for component in components
    ]
    assert records[0].metadata["station"] == ("Hill, top" if "at2" in name else "ABC")


@pytest.mark.parametrize("name", HEADERS)
def test_the_header_gives_directions_processing_and_places(read_text, name):
    angles, corrected, details = HEADERS[name]
    records = read_text(FILES[name][0])
    assert [(record.sensor.azimuth_deg, record.sensor.dip_deg) for record in records] == angles
    assert records[0].source.corrected is corrected
    assert {key: records[0].metadata.get(key) for key in details} == details


def test_esm_is_corrected_where_it_states_a_corner(read_text):
    (record,) = read_text(esm().replace("USER5: ", "LOW_CUT_FREQUENCY_HZ: 0.2\nSENSOR_DEPTH_M: 30"))
    assert (record.source.corrected, record.metadata["provider_highpass_hz"], record.sensor.depth_m) == (True, 0.2, 30)


def test_cosmos_counts_are_calibrated_by_their_header(read_text):
    counts = np.round(GAL * 10) + 5000
    (record,) = read_text(cosmos("raw accel.", " counts(50)", "Raw", counts, "8F10.0"))
    assert (record.units, record.quantity) == ("m/s2", "acceleration")
    # 980.665 µV a count, over 4808.52 V/g and a gain of 2, is 1 µm/s² a count.
    np.testing.assert_allclose(record.values, (counts - counts.mean()) * 1e-6, rtol=1e-6)


@pytest.mark.parametrize(("points_per_s", "dt_s"), [(240, 0.005), (600, 0.002)])
def test_film_is_resampled_and_a_long_interval_is_a_gap(read_text, points_per_s, dt_s):
    time_s = np.r_[0, np.random.default_rng(0).uniform(0.5, 1.5, 3 * points_per_s).cumsum() / points_per_s].round(3)
    time_s = time_s[(time_s < 1) | (time_s > 1.5)]
    gal = 100 * np.sin(4 * np.pi * time_s)
    for text in (usc_v1(gal, time_s, "%7.3f"), smc("1 UNCORRECTED ACCELEROGRAM", 1.7e38, pairs(gal, time_s))):
        (record,) = read_text(text, detect=False)
        assert record.dt_s == dt_s and "resampled" in record.findings[-1]
        assert record.missing.sum() * dt_s == pytest.approx(0.5, abs=0.015)
        assert np.nanmax(np.abs(record.values - np.sin(4 * np.pi * record.time_s))) < 0.002


@pytest.mark.parametrize(
    ("text", "sizes", "finding"),
    [
        (asa(counts="/42/40"), [42, 40], "1 line(s) were left out"),
        (csmip_v1(announced=45), [43], "announces 45 samples, and 43 follow"),
        (cwb().replace("0.86", "1"), [43] * 3, "announces 50 samples, and 43 follow"),
    ],
    ids=["asa", "csmip", "cwb"],
)
def test_a_writers_small_miscount_is_reported(read_text, text, sizes, finding):
    records = read_text(text)
    assert [record.values.size for record in records] == sizes and finding in records[0].findings[-1]


def with_integer(text, first_line, number, value, per_line, width):
    lines, (row, column) = text.split("\n"), divmod(number - 1, per_line)
    line = lines[first_line + row]
    lines[first_line + row] = f"{line[: column * width]}{value:{width}d}{line[(column + 1) * width :]}"
    return "\n".join(lines)


def rated(quality):
    return asa().replace("UNIDADES", f"CALIDAD DEL ACELEROGRAMA:\n{quality}\nUNIDADES")


@pytest.mark.parametrize(
    ("text", "trusted"),
    [
        (with_integer(cosmos(), 5, 76, 2, 10, 8), False),
        (with_integer(cosmos(), 5, 76, 1, 10, 8), True),
        (with_integer(smc(), 11, 18, 1, 8, 10), False),
        (rated("UN ACELEROGRAMA NO\nCONFIABLE"), False),
        (rated("REGISTRO INCOMPLETO AL FINAL"), True),
    ],
    ids=["COSMOS", "COSMOS, mended", "SMC", "ASA", "ASA, cut"],
)
def test_a_record_that_its_provider_distrusts_is_not_trusted(read_text, text, trusted):
    assert all(bool(record.faults) != trusted for record in read_text(text))
    as_it_is = read_text(text, detect=False)[0]
    assert not as_it_is.faults and (trusted or "provider" in as_it_is.findings[0])


def test_start_times_that_need_thought(read_text):
    assert read_text(asa("23:58:02.7", "00:00:01"))[0].start_time == datetime(2019, 7, 29, 0, 0, 1, tzinfo=UTC)
    assert read_text(renadic().replace("7/28/2019", "1/1/1980"))[0].start_time is None


def test_zero_bytes_in_a_header_do_not_make_it_binary(read_text):
    assert_right(read_text(smc().replace("ABC ", "ABC\0")))


def test_counts_keep_the_kind_of_their_sensor(read_text):
    assert {(record.units, record.quantity) for record in read_text(saf("Counts"))} == {("counts", "velocity")}


def right_or_refused(read_text, text):
    try:
        records = read_text(text)
    except InputError as error:
        assert "record.dat: " in str(error) and "\n" not in str(error)
    else:
        # Where a format's writers miscount, a line too many or too few can only be reported.
        assert_right([record for record in records if "header announces" not in "".join(record.findings)])


@pytest.mark.slow
@each_format
@corruptions
@given(data=st.data())
def test_a_cut_file_is_right_or_refused(read_text, name, data):
    text = FILES[name][0]
    lost = data.draw(st.integers(1, 30) | st.integers(1, len(text)))
    right_or_refused(read_text, text[:-lost])


@pytest.mark.slow
@each_format
@corruptions
@given(data=st.data())
def test_a_corrupted_file_is_right_or_refused(read_text, name, data):
    # One digit for another is left out: these formats have no checksum, so no reader can tell.
    lines = FILES[name][0].split("\n")
    at = data.draw(st.integers(0, len(lines) - 1))
    line = lines[at]
    assume(not line.startswith("UNITS ="))  # SAF's are optional and free text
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
        (at2("NPTS= 20000001, DT=   .0200 SEC,"), "over the limit"),
        (esm(peak=PEAK * 100), "header gives a peak"),
        (esm("VELOCITY"), "DATA_TYPE is velocity"),
        (esm("ACCELERATION RESPONSE SPECTRUM"), "spectrum"),
        (smc("5 RESPONSE SPECTRA"), "spectrum"),
        (smc(rate_hz=1.7e38), "not pairs"),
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


def test_cosmos_text_gives_the_seconds_that_its_numbers_lack(read_text):
    text = cosmos().replace("       5.500000", "    -999.000000")
    (record,) = read_text(text.replace("Record of a test", "Rcrd start time:07/28/2019, 16:09:05.500 UTC (Q=2)"))
    assert record.start_time == START


@pytest.mark.parametrize("jitter_s", [0, 5e-5])
def test_the_stairs_of_a_scanned_film_are_no_fills(read_text, jitter_s):
    rng = np.random.default_rng(0)
    time_s = rng.normal(0.005, jitter_s, 6000).cumsum().round(3)
    pixels = np.repeat(rng.integers(-2, 3, 2000).cumsum(), rng.choice([1, 2, 4, 90], 2000, p=[0.6, 0.25, 0.1, 0.05]))
    gal = 2.8 * (pixels[:6000] + 0.4) + 0.02 * time_s  # its baseline has been levelled
    (record,) = read_text(usc_v1(gal, time_s, "%7.3f"))
    assert not record.lost.any()


def test_geonet_starts_with_the_samples_that_processing_put_first(read_text):
    (record,) = read_text(with_integer(geonet(), 16, 32, 25, 10, 8))
    assert (START - record.start_time).total_seconds() == 0.5
