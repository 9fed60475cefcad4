"""Testing a method's intervals on a user's own record."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from lightning_app.analysis import Drawing
from lightning_app.analysis.validation.tallies import Check, Marks
from lightning_app.analysis.validation.trials import run_trials
from lightning_app.numerics.scoring.hiding import Hiding
from lightning_app.records import InputError, Progress, Record, Recording, silent

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer

MIN_DRAWS = 40  # with fewer, a truth beyond every draw could count as inside the 95% band


@overload
def check(record: Record, imputer: "Imputer | str | Path", pattern: str, **options: Any) -> Check: ...
@overload
def check(record: Recording, imputer: "Imputer | str | Path", pattern: str, **options: Any) -> dict[str, Check]: ...
def check(  # type: ignore[misc]
    record: Record | Recording,
    imputer: "Imputer | str | Path",
    pattern: str,
    *,
    share: float = 0.3,
    gaps: int = 10,
    rail: float = 0.6,
    trials: int = 10,
    draws: int = 100,
    seed: int = 0,
    components: Collection[str] | None = None,
    apart: bool = False,
    progress: Progress = silent,
) -> Check | dict[str, Check]:
    """Hide observed samples, reconstruct them and compare.

    Args:
        record: Complete or damaged. The channels of a `Recording` are damaged and completed together.
        imputer: The method under test: a network, a shipped model's name or a checkpoint's path.
        pattern: "alike" mimics the missing samples. "random" and "gaps" lose `share` of the record, the latter
            in `gaps` stretches. "clip" clips at `rail` times the record's rails, or its peak, in a single trial.
        trials: How many times to hide samples, each time in other places.
        draws: The size of each ensemble.
        seed: Of the damage and the draws.
        components: The channels to damage; by default all that the pattern suits.
        apart: Complete each channel on its own.
        progress: Called with each share of the work as it is done.

    Returns:
        A `Check`, or for a `Recording` one for each damaged channel, by its component.
    """
    recording = record if isinstance(record, Recording) else Recording((record,))
    drawing, damage = Drawing(imputer, draws, seed, apart), Hiding(pattern, share, gaps, rail)
    if draws < MIN_DRAWS or trials < 1:
        raise InputError(f"a check needs at least {MIN_DRAWS} draws and 1 trial, not {draws} and {trials}")
    named = [channel for channel in recording if components is None or channel.component in components]
    marks: dict[Record, list[Marks]] = {channel: [] for channel in named if not damage.objection(channel)}
    if not marks:
        raise InputError("; ".join(map(damage.objection, named)) or f"there is no channel among {components}")

    trials = 1 if pattern == "clip" else trials
    places = dict(zip(recording, recording.places, strict=True))
    for number in range(trials):
        rngs: dict[Record, np.random.Generator] = {channel: channel.rng(seed, number, 1) for channel in marks}
        damaged = damage.of_channels(recording, rngs)
        done = run_trials(recording, damaged, drawing, lambda share: progress(share / trials))
        for index, trial in enumerate(done):
            partners = [each for each in done[index + 1 :] + done[:index] if places[each.truth] == places[trial.truth]]
            marks[trial.truth].append(Marks.of(trial, rngs[trial.truth], partners))
    checks = {channel.component: Check.of(pattern, found) for channel, found in marks.items()}
    return checks if isinstance(record, Recording) else checks[record.component]
