import numpy as np
import pytest

from lightning_app import Record, Result
from lightning_app.glue.results.verdict import grade, judge, percent
from lightning_app.numerics.bands import Band

TIME_S = np.arange(2000) * 0.01
# Level from 5 to 15 s, so that 5% and 95% of the energy arrive at 5.5 and 14.5 s.
TRUTH = np.sin(2 * np.pi * 3 * TIME_S + 0.3) * np.where((TIME_S >= 5) & (TIME_S < 15), 1, 1e-3)


def result(gap, spread, draws=99, units="m/s2", **settings):
    """Draws that scale the truth inside the gap by 1 - spread to 1 + spread."""
    values, ensemble = TRUTH.copy(), np.tile(TRUTH, (draws, 1))
    values[gap] = np.nan
    ensemble[:, gap] *= 1 + spread * np.resize([1, -1], draws)[:, None] * np.linspace(0, 1, draws)[:, None]
    record = Record(values, 0.01, units=units, quantity="acceleration" if units == "m/s2" else "unknown")
    return Result(record, ensemble, periods_s=(0.1, 0.33, 1.0), **settings)


def test_a_gap_in_the_quiet_coda_changes_nothing():
    verdict = judge(result(slice(1800, 1900), 0.5))
    assert verdict.status == "usable" and verdict.strong_phase_lost == 0 and not verdict.cautions
    assert verdict.strong_phase_s == pytest.approx((5.5, 14.5), abs=0.05)
    assert verdict.lost == "100 of 2,000 samples (5.0%) are missing, in one gap of 1 s at 18 s."
    assert verdict.determined == {0: "every measure; 5%-damped PSA at 0.1 to 1 s"}


def test_a_gap_in_the_strong_phase_is_measured_and_graded():
    verdict = judge(result(slice(800, 1100), 0.8))
    assert verdict.strong_phase_lost == pytest.approx(1 / 3, abs=0.01)
    assert verdict.energy_filled == pytest.approx(0.3, abs=0.02)
    assert verdict.status == "uncertain"
    assert "PGA" in verdict.determined[2] and "Duration 5-95%" in verdict.determined[0]
    assert "3 s gap" in verdict.cautions[0]


def test_a_few_draws_that_happen_to_agree_earn_no_grade():
    verdict = judge(result(slice(800, 1100), 0.0, draws=5))
    assert verdict.status == "not judged" and not verdict.grades and not verdict.determined


def test_a_complete_record_needs_no_grade():
    assert judge(result(slice(0), 0.0, draws=2)).lines() == ["Complete: no damage was found, so nothing was filled."]


def test_counts_are_graded_by_frequency_and_the_papers_models_are_flagged():
    verdict = judge(result(slice(800, 900), 0.1, units="counts", method="lstm"))
    assert not verdict.grades and (verdict.scale.units, verdict.scale.points[-1]) == ("Hz", 32)
    assert "too narrow" in verdict.cautions[0] and "--inventory" in verdict.cautions[1]


def test_an_offset_that_the_draws_keep_is_named():
    lifted = Record(TRUTH + 9.81, 0.01, units="m/s2", quantity="acceleration")
    (caution,) = judge(Result(lifted, lifted.values[None])).cautions
    assert "offset of 9.81 m/s2" in caution


def test_clipping_is_named():
    record = Record(TRUTH.clip(-0.9, 0.9), 0.01, clip=(-0.9, 0.9))
    assert f"{np.sum(abs(TRUTH) >= 0.9)} of 2,000 samples" in judge(Result(record, TRUTH[None])).lost


def test_the_farther_edge_decides_the_grade():
    low, high = np.array([0.95, 1.0, 0.6, 0.0]), np.array([1.09, 1.2, 1.0, 0.0])
    assert grade(Band(low, np.array([1.0, 1.0, 1.0, 0.0]), high)).tolist() == [0, 1, 2, 0]


def test_shares_are_never_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 1e-5, 0.042, 0.999, 1)] == ["0%", "under 0.1%", "4.2%", "over 99%", "100%"]
