"""What was lost, whether it touched the strong phase, and what is still well determined, in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from lightning_app.analysis.ensemble import Ensemble
from lightning_app.analysis.measures.estimates import Estimate
from lightning_app.analysis.measures.evaluation import Evaluation
from lightning_app.analysis.measures.registry import WAVE_BAND
from lightning_app.analysis.processing.limits import Usable
from lightning_app.analysis.processing.steps import Processing
from lightning_app.analysis.quality import grades as grading
from lightning_app.analysis.quality.ambient import is_steady
from lightning_app.analysis.quality.grades import GRADES, LIMITS, NOT_USABLE, POORLY, Scale, Unseen
from lightning_app.analysis.quality.losses import losses
from lightning_app.numerics.bands import ENOUGH_DRAWS
from lightning_app.numerics.ground_motion import hazards
from lightning_app.numerics.ground_motion.intensity import MEASURES
from lightning_app.records import Caution, Fault, Finding, Flag, Floats, Limit, Mask, Record, Spans, sentence, spans
from lightning_app.records.phrases import MOST_SPANS, listed, percent, seconds, stretches

POOR_SHARE = 1 / 3  # of the measures, or of the periods, that makes the whole channel uncertain
ENERGY_DRAWS = 16
ENERGY_SAMPLES = 4_000_000  # in all of those draws, so a long record has fewer
LONG_GAP_S, LONG_GAP_SHARE = 2.0, 0.1  # the second of the strong phase; a burst could hide in a longer gap
STEADY_SHARE = 0.7  # a record whose energy takes longer than this share of it to arrive has no strong phase
HARMFUL_SHARE = 0.1  # of the fills' variance, from which a gap is named
WHY_NO_UNITS = (Finding.BROKEN_COMPANION, Finding.INVENTORY_IGNORED, Caution.NO_UNITS)

Status = Literal["complete", "usable", "usable with intervals", "uncertain", "not judged", "unreliable"]
HEADLINES: dict[Status, str] = {  # from the best to the worst
    "complete": "Complete: no damage was found, so nothing was filled.",
    "usable": "Usable: every value that is given is well determined.",
    "usable with intervals": "Usable with its intervals: the damage matters for some quantities.",
    "not judged": f"Not judged: 95% intervals need at least {ENOUGH_DRAWS} draws.",
    "uncertain": "Uncertain: much is undetermined or left out. Use the intervals, not the medians.",
    "unreliable": "Unreliable: this channel does not show the event's true motion, so no measures are given.",
}


@dataclass(frozen=True)
class Grading:
    """The grades of some measures and a spectrum, and the status that they earn.

    Attributes:
        grades: Each measure's index into GRADES; empty if there was nothing to judge.
        determined: For each index into GRADES that occurs, the measures and the part of the spectrum that have it.
    """

    status: Status
    unseen: Unseen = field(default_factory=Unseen)
    grades: dict[str, int] = field(default_factory=dict)
    scale: Scale | None = None
    determined: dict[int, str] = field(default_factory=dict)

    @property
    def headline(self) -> str:
        return HEADLINES[self.status]

    def lines(self) -> list[str]:
        return [f"{GRADES[level].capitalize()} ({LIMITS[level]}): {what}." for level, what in self.determined.items()]


@dataclass(frozen=True, kw_only=True)
class Verdict(Grading):
    """One channel's verdict.

    Attributes:
        flags: All that was noticed, from reading on.
        lost: A sentence on the damage.
        strong_phase: One on the damage within the strong phase; empty for a complete, steady record.
        usable: One on the usable periods; empty if the record is not ground motion.
        strong_phase_s: When 5% and 95% of the energy have arrived; None for waves, wind and the like.
        strong_phase_lost: The share of the samples between those times, or of them all, that were filled.
        energy_filled: The share of the draws' energy that lies in filled samples.
    """

    flags: Sequence[Flag]
    damaged: bool
    lost: str
    strong_phase: str
    usable: str
    strong_phase_s: tuple[float, float] | None
    strong_phase_lost: float
    energy_filled: float

    @property
    def faults(self) -> list[str]:
        """Why it is unreliable."""
        return [sentence(flag) for flag in self.flags if isinstance(flag.code, Fault)]

    @property
    def cautions(self) -> list[str]:
        """What the intervals do not account for, and what limits the values."""
        return [in_words(flag) for flag in self.flags if isinstance(flag.code, Caution | Limit)]

    @property
    def reasons(self) -> list[str]:
        """Why values are left out, or are not simply those of one whole record of the event."""
        limiting = [flag for flag in self.flags if isinstance(flag.code, Limit) or flag.code in WHY_NO_UNITS]
        return self.faults[:1] or [in_words(flag) for flag in limiting]

    def lines(self) -> list[str]:
        if self.faults:
            return [self.headline, *self.faults]
        damage = [self.lost, self.strong_phase] if self.damaged else []
        return list(filter(None, [self.headline, *damage, *super().lines(), self.usable, *self.cautions]))


def judge(evaluation: Evaluation, on_the_method: Sequence[Flag] = ()) -> Verdict:
    """Of one channel."""
    (processing,), (record,) = evaluation.processings, evaluation.ensemble.recording
    first_draw, energy, variance = _moments(evaluation.ensemble, processing)
    first, last = np.searchsorted(np.cumsum(energy), np.multiply([0.05, 0.95], energy.sum())).tolist()
    transient = last - first < STEADY_SHARE * energy.size and not (record.ambient or record.is_direction)
    shakes = record.quantity != "unknown" and not record.ambient
    has_phase = shakes or (transient and record.acceleration_units is not None)
    strong_s = (first * record.dt_s, last * record.dt_s) if has_phase else None
    strong_lost = float(record.lost[first : last + 1].mean() if has_phase else record.lost.mean())
    filled = float(energy[record.lost].sum() / energy.sum()) if energy.any() else 0.0

    # A steady process has its largest values everywhere, no one of which carries its measures, and no onset.
    has_peak = transient or record.seismic
    can_hide = not any(flag.details.get("sees_all") for flag in record.flags)  # from a sensor beside it
    peaks = hazards.on_peaks(first_draw, record.lost & has_peak & can_hide, record.dt_s)
    onsets = hazards.on_onsets(first_draw, record.missing & has_peak & can_hide)
    unseen = Unseen(float(np.diff(peaks).max(initial=0) * record.dt_s), bool(len(onsets)), _refiltered(processing))
    if record.faults or not record.lost.any():
        graded = Grading("unreliable") if record.faults else undamaged(evaluation.usable)
    else:
        spectrum = "psa" if record.acceleration_units else "psd"
        measures = {name: each for name, each in evaluation.singles().items() if name not in WAVE_BAND}
        graded = grade_all(measures, evaluation.named([spectrum])[spectrum], unseen)
    cautions = _on_hazards(record, peaks, onsets, (last - first) * record.dt_s) if can_hide else []
    if has_phase and not (record.window or record.faults):
        cautions += _on_events(first_draw, record)
    if transient and record.seismic and not (record.window or evaluation.usable.longest_s == 0):
        cautions += _on_ends(first_draw, record)
    if record.units in ("unknown", "counts") and not (record.ambient or record.is_direction):
        remedy = "inventory" if record.units == "counts" else "units"
        cautions.append(Flag(Caution.NO_UNITS, {"units": record.units, "remedy": remedy}))
    return Verdict(
        **vars(graded),
        flags=tuple(dict.fromkeys((*record.flags, *evaluation.usable.flags, *cautions, *on_the_method))),
        damaged=bool(record.lost.any()),
        lost=_on_damage(record, variance),
        strong_phase=_on_strong_phase(strong_s, strong_lost, filled if record.lost.any() else None),
        usable=on_usable(evaluation.usable) if record.seismic else "",
        strong_phase_s=strong_s,
        strong_phase_lost=strong_lost,
        energy_filled=filled,
    )


def undamaged(usable: Usable) -> Grading:
    """With nothing filled, every value that the flags leave is exact."""
    if not usable.longest_s or set(usable.excluded) >= MEASURES.keys():
        return Grading("uncertain")
    limited = any(flag.spoils or flag.longest_s < np.inf for flag in usable.flags)
    return Grading("usable" if limited else "complete")


def grade_all(measures: Mapping[str, Estimate], spectrum: Estimate, unseen: Unseen) -> Grading:
    """Of damaged channels."""
    if len(spectrum.draws) < ENOUGH_DRAWS:
        return Grading("not judged", unseen)
    grades = {name: int(unseen.grades(name, measure)) for name, measure in measures.items()}
    scale = (grading.period_scale if "period_s" in spectrum.axes else grading.frequency_scale)(spectrum, unseen)
    determined = grading.in_words({measures[name].label: level for name, level in grades.items()}, scale)
    families = [[level for level in found if level != NOT_USABLE] for found in (grades.values(), scale.grades)]
    status: Status = "usable with intervals" if any(map(any, families)) else "usable"
    if not any(families) or any(levels.count(POORLY) > POOR_SHARE * len(levels) for levels in families):
        status = "uncertain"
    return Grading(status, unseen, grades, scale, determined)


def on_usable(usable: Usable) -> str:
    if usable.longest_s < max(usable.shortest_s, 1e-9):
        periods = "none"
    elif np.isinf(usable.longest_s):
        periods = f"from {usable.shortest_s:g} s up" if usable.shortest_s else "all, since no filter is known"
    else:
        periods = f"{f'{usable.shortest_s:g}' if usable.shortest_s else 'up'} to {usable.longest_s:g} s"
    return f"Usable periods: {periods}."


def in_words(flag: Flag) -> str:
    """Its sentence, and what it spoils."""
    labels = ["every measure"] if set(flag.spoils) >= MEASURES.keys() else [MEASURES[name][0] for name in flag.spoils]
    if flag.longest_s < np.inf:
        labels.append(f"periods over {flag.longest_s:.2g} s" if flag.longest_s else "every period")
    return f"{sentence(flag)} Not usable: {listed(labels)}." if labels else sentence(flag)


def _refiltered(processing: Processing) -> bool:
    correction, provider_hz = processing.correction, processing.record.source.highpass_hz or 0.0
    return correction.basis == "need" and correction.highpass_hz > provider_hz / 2


def _moments(ensemble: Ensemble, processing: Processing) -> tuple[Floats, Floats, Floats]:
    """(time,) each: the first draw's motion, and the mean square and the variance of the first few."""
    record = processing.record
    affordable = max(ENERGY_SAMPLES // record.values.size, 2)
    count, first, total, squares = min(affordable, ENERGY_DRAWS, ensemble.distinct), None, 0.0, 0.0
    for rows in ensemble.chunks(count):
        draws = ensemble.draws(rows)
        motion = processing.motion(draws).acceleration if record.seismic else draws - draws.mean(-1, keepdims=True)
        first = motion[0] if first is None else first
        total, squares = total + motion.sum(axis=0), squares + (motion**2).sum(axis=0)
    energy = np.asarray(squares / count)
    return np.asarray(first), energy, energy - (total / count) ** 2 if count > 1 else energy


def _on_damage(record: Record, variance: Floats) -> str:
    lost, sentences = losses(record), []
    if lost.gaps.any():
        sentences.append(f"{_count(lost.gaps)} missing, in {_on_gaps(spans(lost.gaps), variance, record.dt_s)}.")
    if lost.clipped.any():
        first, last = record.time_s[lost.clipped][[0, -1]]
        when = f"at {seconds(first)} s" if first == last else f"between {seconds(first)} and {seconds(last)} s"
        sentences.append(f"{_count(lost.clipped)} clipped, {when}.")
    if aside := int(lost.set_aside.sum()):
        count = "One more sample is" if aside == 1 else f"{aside:,} more samples are"
        sentences.append(f"{count} set aside beside the clipping, where the sensor cannot be trusted.")
    for run_s in spans(lost.added) * record.dt_s:
        end = "end" if run_s[0] else "start"
        sentences.append(f"The record was cut short, so its {end} is added, from {stretches([run_s])}.")
    return " ".join(sentences) or f"None of the {record.values.size:,} samples is missing or clipped."


def _on_gaps(gaps: Spans, variance: Floats, dt_s: float) -> str:
    if len(gaps) == 1:
        return f"one gap, {stretches(gaps * dt_s)}"
    harm = hazards.summed(variance, gaps)
    worst = np.argsort(-harm, kind="stable")[:MOST_SPANS]
    worst = np.sort(worst[harm[worst] >= HARMFUL_SHARE * harm.sum()])
    if len(worst):
        return f"{len(gaps):,} gaps; what matters most is {stretches(gaps[worst] * dt_s)}"
    return f"{len(gaps):,} gaps of up to {np.diff(gaps).max() * dt_s:.3g} s, of which none stands out"


def _count(mask: Mask) -> str:
    verb = "is" if mask.sum() == 1 else "are"
    return f"{mask.sum():,} of {mask.size:,} samples ({percent(float(mask.mean()))}) {verb}"


def _on_strong_phase(strong_s: tuple[float, float] | None, lost: float, filled: float | None) -> str:
    sentences = []
    if strong_s:
        window = f"strong phase ({strong_s[0]:.1f} to {strong_s[1]:.1f} s)"
        sentences.append(f"The damage takes {percent(lost)} of the {window}." if lost else f"The {window} is intact.")
    if filled is not None:
        sentences.append(f"Filled samples hold {percent(filled)} of the energy.")
    return " ".join(sentences)


def _on_hazards(record: Record, peaks: Spans, onsets: Spans, duration_s: float) -> list[Flag]:
    cautions = []
    if len(onsets) or len(peaks):
        code, runs = (Caution.HIDDEN_ONSET, onsets) if len(onsets) else (Caution.HIDDEN_PEAK, peaks)
        cautions.append(Flag(code, spans_s=tuple(map(tuple, (runs * record.dt_s).tolist()))))
    missing = record.in_window().missing
    gaps = [gap for gap in spans(missing) if not record.window or 0 < gap[0] < gap[1] < missing.size]  # not a cut end
    longest_s = float(np.diff(np.reshape(gaps, (-1, 2))).max(initial=0) * record.dt_s)
    if longest_s >= max(LONG_GAP_S, LONG_GAP_SHARE * duration_s):
        cautions.append(Flag(Caution.LONG_GAP, {"gap_s": longest_s}))
    return cautions


def _on_events(motion: Floats, record: Record) -> list[Flag]:
    dt_s = record.dt_s
    if not len(quiet := hazards.pauses(motion, dt_s)) or is_steady(record):
        return []
    return [Flag(Limit.SEVERAL_EVENTS, {"count": len(quiet) + 1}, ((0.0, round(quiet[0].mean() * dt_s)),))]


def _on_ends(motion: Floats, record: Record) -> list[Flag]:
    cut = hazards.cut_short(motion) & ~record.missing[[0, -1]]
    words = [word for word, is_cut in zip(("starts", "ends"), cut, strict=True) if is_cut]
    return [Flag(Limit.CUT_IN_STRONG_MOTION, {"ends": listed(words)})] if words else []
