import pytest

from lightning_app.records.units import COUNTS, UNKNOWN, Unit, parse_unit


@pytest.mark.parametrize(
    ("spellings", "label", "scale"),
    [
        (["g", "G"], "m/s2", 9.80665),
        (["gal", "cm/s2", "cm/s^2", "CM/SEC/SEC", "cm/sec2", "cm/s²", "cm_s2", "cm s-2"], "m/s2", 0.01),
        (["m/s2", "M/S**2", "m/s/s", "m·s⁻²"], "m/s2", 1),
        (["meters/second**2", "Metres per second squared"], "m/s2", 1),
        (["mg", "milli-g"], "m/s2", 9.80665 / 1e3),
        (["nm/s**2", "nanometers/sec/sec"], "m/s2", 1e-9),
        (["µm/s"], "m/s", 1e-6),
        (["cm/s", "CM/SEC"], "m/s", 0.01),
        (["in", "inches"], "m", 0.0254),
    ],
)
def test_spellings_of_a_unit_agree(spellings, label, scale):
    assert {(parse_unit(text).label, parse_unit(text).scale) for text in spellings} == {(label, scale)}


def test_other_units_stay_labels():
    assert [parse_unit(text) for text in ("", "Counts", " kPa ")] == [UNKNOWN, COUNTS, Unit("kPa")]
    assert [parse_unit(text) for text in ("meter", "foot")] == [Unit("meter"), Unit("foot")]
