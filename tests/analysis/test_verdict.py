import re
from dataclasses import replace

import numpy as np
import pytest

from lightning_app import InputError, Record, Recording, Result, check, load, reconstruct
from lightning_app.analysis.quality.grades import grade
from lightning_app.numerics.bands import Band
from lightning_app.reading import as_records
from lightning_app.records import Source
from lightning_app.records.phrases import percent
from tests.made_up import Noise, fault, small_earthquake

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


def of_file(folder, values, **options):
    np.savetxt(folder / "a.txt", values)
    return reconstruct(folder / "a.txt", dt_s=0.01, units="m/s2", **options)[0].verdict


def test_a_gap_in_the_quiet_coda_changes_nothing():
    verdict = result(slice(1800, 1900), 0.5).verdict
    assert verdict.status == "usable" and verdict.strong_phase_lost == 0 and not verdict.cautions
    assert verdict.strong_phase_s == pytest.approx((5.5, 14.5), abs=0.05)
    assert verdict.lost == "100 of 2,000 samples (5.0%) are missing, in one gap, 18 to 19 s."
    assert verdict.determined == {0: "every measure; 5%-damped PSA at 0.1 to 1 s"}


def test_a_gap_in_the_strong_phase_is_measured_and_graded():
    verdict = result(slice(800, 1100), 0.8).verdict
    assert verdict.strong_phase_lost == pytest.approx(1 / 3, abs=0.01)
    assert verdict.energy_filled == pytest.approx(0.3, abs=0.02)
    assert verdict.status == "uncertain"
    assert "PGA" in verdict.determined[2] and "Duration 5-95%" not in verdict.determined[2]
    assert "larger peak" in verdict.cautions[0] and "3 s gap" in verdict.cautions[1]


def test_a_few_draws_that_happen_to_agree_earn_no_grade():
    verdict = result(slice(800, 1100), 0.0, draws=5).verdict
    assert verdict.status == "not judged" and not verdict.grades and not verdict.determined


def test_a_complete_record_needs_no_grade():
    assert result(slice(0), 0.0, draws=2).verdict.lines()[0].startswith("Complete: no damage")


def test_counts_are_graded_by_frequency_and_the_papers_models_are_flagged():
    verdict = result(slice(800, 900), 0.1, units="counts", method="lstm").verdict
    assert not verdict.grades and (verdict.scale.units, verdict.scale.points[-1]) == ("Hz", 32)
    assert "may not hold" in verdict.cautions[-1] and "inventory=" in verdict.cautions[-2]


def test_the_gap_that_does_the_harm_is_named_and_not_the_longest():
    verdict = result(np.r_[1000:1050, 1600:1900], 0.5).verdict
    assert verdict.lost.endswith("in 2 gaps; what matters most is 10 to 10.5 s.")


@pytest.mark.parametrize("gap", [slice(995, 1005), slice(980, 1020)])
def test_a_peak_is_not_well_determined_where_a_gap_could_hide_a_larger_one(gap):
    verdict = result(gap, 0.001).verdict
    assert verdict.grades["pga"] == 1 and verdict.grades["arias"] == 0 and verdict.status == "usable with intervals"


def test_a_hidden_impact_is_named_and_leaves_nothing_well_determined(tmp_path):
    time_s = np.arange(4500) * 0.01
    since_s = (time_s - 5) % 10
    values = np.where(time_s >= 5, np.exp(-since_s / 0.5) * np.sin(2 * np.pi * 12 * since_s), 0)
    values += np.random.default_rng(0).normal(0, 0.003, values.size)
    values[2480:2530] = np.nan
    verdict = of_file(tmp_path, values, draws=40, periods_s=[0.1, 1])
    assert (
        0 not in verdict.determined
        and "onset is hidden" in verdict.cautions[0]
        and "24.8 to 25.3 s" in verdict.cautions[0]
    )


def test_durations_are_poorly_determined_when_the_start_is_lost():
    values = np.where(np.arange(3000) < 1100, np.nan, small_earthquake())
    verdict = reconstruct(values, dt_s=0.01, units="m/s2", method=Noise(), draws=40, periods_s=[1]).verdict
    assert verdict.grades["d5_95"] == 2 and not any("starts in" in caution for caution in verdict.cautions)


@pytest.mark.parametrize(
    ("part", "word"), [(slice(1150, None), "starts in strong"), (slice(1250), "ends in its strongest")]
)
def test_a_record_that_is_cut_in_the_shaking_says_so(tmp_path, part, word):
    (caution,) = of_file(tmp_path, small_earthquake()[part]).cautions
    assert caution.startswith(f"The record {word} motion")


def test_a_second_earthquake_is_named_with_the_window_of_the_first(tmp_path):
    quiet = np.random.default_rng(0).normal(0, 0.002, 10_000)
    both = np.r_[small_earthquake(0), quiet, small_earthquake(1, 0.4)]
    (caution,) = of_file(tmp_path, both).cautions
    assert "2 events" in caution and 30 < float(re.search(r"0 to (\d+) s", caution)[1]) < 130
    assert not of_file(tmp_path, both[:13_000]).cautions


@pytest.mark.parametrize("units", ["m", None])
def test_waves_have_no_strong_phase(units):
    waves = np.sin(np.arange(4000) * 0.3) + np.random.default_rng(0).normal(0, 0.3, 4000)
    waves[100:120] = np.nan
    verdict = reconstruct(waves, dt_s=0.05, units=units, method=Noise(), draws=40, periods_s=[1]).verdict
    assert verdict.strong_phase_s is None and "strong" not in " ".join(verdict.lines())


def test_an_unreliable_channel_gives_its_reason_and_no_measures():
    record = Record(TRUTH, 0.01, units="m/s2", quantity="acceleration", flags=fault("It is pinned to its rail."))
    found = reconstruct(record)
    assert (found.measures, found.response, found.verdict.status) == ({}, None, "unreliable")
    assert found.verdict.lines()[1:] == ["It is pinned to its rail."]


def test_clipping_is_named():
    record = Record(TRUTH.clip(-0.9, 0.9), 0.01, clip=(-0.9, 0.9))
    assert f"{np.sum(abs(TRUTH) >= 0.9)} of 2,000 samples" in Result(record, TRUTH[None]).verdict.lost


def test_the_farther_edge_decides_the_grade():
    low, high = np.array([0.95, 1.0, 0.6, 0.0]), np.array([1.09, 1.2, 1.0, 0.0])
    assert grade(Band(low, np.array([1.0, 1.0, 1.0, 0.0]), high)).tolist() == [0, 1, 2, 0]


def test_shares_are_never_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 1e-5, 0.042, 0.999, 1)] == ["0%", "under 0.1%", "4.2%", "over 99%", "100%"]


def test_a_providers_displacement_is_not_well_determined_once_its_fills_needed_a_filter():
    values = small_earthquake()
    values[600:640] = np.nan
    record = Record(values, 0.01, units="m/s2", quantity="acceleration", source=Source(corrected=True))
    found = reconstruct(record, method=Noise(), draws=40, periods_s=[1])
    assert found.steps.correction.basis == "need" and found.verdict.unseen.refiltered
    assert found.verdict.unseen.grades("pgd", found.of_complete(small_earthquake()).measures["pgd"]) == 1


@pytest.mark.slow
def test_an_unreliable_channel_is_not_drawn_and_costs_its_siblings_nothing(tmp_path):
    class Strict(Noise):
        def impute(self, record, *rest):
            assert not record.faults
            return super().impute(record, *rest)

    values = np.where(np.arange(2000) // 100 == 8, np.nan, TRUTH)
    sound = Record(values, 0.01, units="m/s2", quantity="acceleration", component="N")
    pinned = replace(
        sound, values=values.clip(-0.2, 0.2), clip=(-0.2, 0.2), component="E", flags=fault("It is pinned.")
    )
    east, north = results = reconstruct(Recording((pinned, sound)), method=Strict(), draws=5, periods_s=[1])
    assert np.ptp(north.ensemble, axis=0).any() and not np.ptp(east.ensemble, axis=0).any()
    assert np.abs(east.ensemble).max() == 0.2 and east.model == "none" and not np.any(east.psd.usable)
    results.write(tmp_path, export="sac")
    assert len(list(tmp_path.glob("*/E/sac/*.sac"))) == 1
    again = load(next(tmp_path.glob("*/E")))
    assert np.array_equal(again.ensemble, east.ensemble) and not np.any(again.psd.usable)
    with pytest.raises(InputError, match="unreliable"):
        check(pinned, Strict(), "gaps")


def test_zeros_between_two_events_are_rest_but_zeros_in_the_shaking_are_a_gap():
    values = np.r_[small_earthquake(0), np.zeros(10_000), small_earthquake(1, 0.4)]
    found = reconstruct(values, dt_s=0.01, units="m/s2", detect=True)
    assert found.verdict.status == "complete" and "2 events" in found.verdict.cautions[0]
    values[1200:2300] = 0
    assert as_records(values, dt_s=0.01, detect=True)[0].missing.sum() == 1100
