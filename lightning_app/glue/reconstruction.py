"""From damaged records to their results."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Unpack, overload

import numpy as np

from lightning_app.analysis import ChannelAnalysis, Drawing, Ensemble, Measuring, Mending, RecordingAnalysis
from lightning_app.analysis.recording import corrected_alike, horizontal_pair
from lightning_app.analysis.station.depths import spans_depths
from lightning_app.glue.results.result import Result
from lightning_app.glue.results.results import Results
from lightning_app.reading import as_records
from lightning_app.reading.companions.search import files_by_hash, named_companions
from lightning_app.reading.options import Options, Reading
from lightning_app.records import Floats, InputError, Progress, Record, Recording, Station, recordings, silent, stations

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer


class Keywords(Reading, total=False):
    """Those of `reconstruct`. `Drawing` and `Measuring` explain them."""

    draws: int
    seed: int
    method: "str | Path | Imputer"
    apart: bool
    device: str | None
    network_class: str | None
    progress: Progress | None
    measures: str | Sequence[str] | None
    periods_s: Sequence[float] | Floats | float | None
    dampings: Sequence[float] | float | None
    highpass_hz: float | None
    lowpass_hz: float | None
    process: bool
    segment_s: float | None
    wavelet: str | None
    wave_band_hz: tuple[float, float] | None


class _Series(Protocol):
    @property
    def hasnans(self) -> bool: ...


class _Trace(Protocol):
    def get_id(self) -> str: ...


@overload
def reconstruct(  # type: ignore[overload-overlap]
    values: np.ndarray | Sequence[float] | Record | _Series | _Trace, **options: Unpack[Keywords]
) -> Result: ...
@overload
def reconstruct(values: object, **options: Unpack[Keywords]) -> Results: ...
def reconstruct(values: Any, **options: Unpack[Keywords]) -> Result | Results:
    """Complete a record many times over. Spectra and measures are computed when they are first read.

    Args:
        values: One channel, with NaN where it is lost: an array, masked array, Series, Trace or `Record`. Or
            several: a Stream, a DataFrame, files, a folder, a `Recording`, a `Station` or what `read` returns.
        **options: docs/api.md lists them all, and None stands for the default. Among them are `draws` (500),
            `seed` (0), `method` ("default"), those of `read`, such as `dt_s` and `units`, and `periods_s`.

    Returns:
        A `Result`, or for several channels `Results`: a list with one for each.

    Raises:
        InputError: The record or an option cannot be used.
    """
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unknown := options.keys() - Keywords.__optional_keys__:
        known = ", ".join(sorted(Keywords.__optional_keys__))
        raise TypeError(f"reconstruct has no option {min(unknown)!r}; it has {known}")
    given["more_measures"], progress = given.get("measures", ()), given.get("progress", silent)
    drawing, measuring = Drawing(**fields_of(Drawing, given)), Measuring(**fields_of(Measuring, given))
    reading = fields_of(Options, given)
    records = as_records(values, **reading)
    reading["companions"] = named_companions(reading)  # once, and not for each recording's provenance
    if isinstance(values, Station | Recording):
        found = [(values if isinstance(values, Station) else Station((values,))).with_channels(records)]
    else:
        found = stations(recordings(records))

    analyses = []
    became: dict[Record, Record] = {}
    for given_station in found:
        mending = Mending(given_station, measuring, drawing)
        became |= zip(given_station.channels, mending.station.channels, strict=True)
        for index, recording in enumerate(mending.station):
            weight = len(recording) / len(records)
            analyses.append(analysed_at(mending, index, reading, lambda share, weight=weight: progress(share * weight)))  # type: ignore[misc]
            for component, cause in analyses[-1].failures.items():
                raise InputError(cause if len(records) == 1 else f"{recording.name}, {component}: {cause}")
    results = Results.of(analyses, order=[became[record] for record in records])
    return results if _is_several(values) else results[0]


def fields_of(kind: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the given options that are a dataclass's own."""
    return {field.name: given[field.name] for field in fields(kind) if given.get(field.name) is not None}


def analysed_at(mending: Mending, index: int, reading: Mapping, progress: Progress) -> RecordingAnalysis:
    """One of a station's recordings, with the others' channels if it is to be compared with those at other depths."""

    def of(each: int, progress: Progress = silent) -> RecordingAnalysis:
        recording = mending.station.recordings[each]
        return analysed(recording, mending.fills(each, progress), mending.drawing, mending.measuring, reading)

    analysis = of(index, progress)
    if not (mending.measuring.compares_pairs and spans_depths(mending.station.channels)):
        return analysis
    every = (analysis if each == index else of(each) for each in range(len(mending.station.recordings)))
    return replace(analysis, array=[channel for each in every for channel in each.channels])


def analysed(
    recording: Recording, fills: Sequence[Floats | InputError], drawing: Drawing, measuring: Measuring, reading: Mapping
) -> RecordingAnalysis:
    """A `Result` for each channel that has fills."""
    results: list[ChannelAnalysis] = []
    failures = {}
    shared = {"options": plain_options(reading, drawing), "recording": recording, **measuring.given}
    for record, found in zip(recording, fills, strict=True):
        if isinstance(found, InputError):
            failures[record.component] = " ".join(str(found).split())
            continue
        ensemble = Ensemble(replace(recording, channels=(record,)), (found,))
        model, card = (drawing.model, drawing.network.card) if found.size and not record.faults else ("none", {})
        results.append(Result(record, ensemble, int(drawing.seed), drawing.name, model, card=card, **shared))
    if pair := horizontal_pair(results):
        alike = dict(zip(pair, corrected_alike(pair), strict=True))
        results = [alike.get(result, result) for result in results]
    return RecordingAnalysis(recording, results, failures)


def plain_options(reading: Mapping[str, Any], drawing: Drawing) -> dict[str, Any]:
    """As JSON holds them. Files appear by name and hash, so that a changed one counts and a moved one does not."""
    options = {**reading, **files_by_hash(reading), "apart": drawing.apart or None, "companions": None}
    text = json.dumps(options, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    plain = json.loads(text, parse_constant=str)  # JSON has no infinity, which an open-ended clip is
    return {name: value for name, value in plain.items() if value not in (None, [])}


def _is_several(values: Any) -> bool:
    """The kind of input decides, not the count, so that code written for one file works for the next."""
    if isinstance(values, list | tuple):
        return isinstance(values[0], Record | str | PathLike) or hasattr(values[0], "stats")
    several = isinstance(values, str | PathLike | Recording | Station | Iterator)
    return several or hasattr(values, "traces") or hasattr(values, "columns")
