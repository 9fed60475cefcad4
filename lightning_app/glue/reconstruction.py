"""From damaged records to their results."""

from collections.abc import Sequence
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_app.analysis.channel import ChannelAnalysis
from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.ensemble import Ensemble
from lightning_app.analysis.recording import RecordingAnalysis, corrected_alike, horizontal_pair
from lightning_app.analysis.settings import Measuring
from lightning_app.glue.results.result import Result
from lightning_app.glue.results.results import Results
from lightning_app.reading import as_records
from lightning_app.reading.options import Options
from lightning_app.records import Floats, InputError, Progress, Record, Recording, silent
from lightning_app.records.grouping import recordings

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer


def reconstruct(
    values: Any,
    *,
    draws: int = 500,
    seed: int = 0,
    method: "str | Path | Imputer" = "default",
    apart: bool = False,
    measures: str | Sequence[str] | None = None,
    device: str | None = None,
    network_class: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Any:
    """Complete a record many times over. Spectra and measures are computed when they are first read.

    Args:
        values: One channel, with NaN where it is lost: an array, masked array, Series, Trace or `Record`.
            Or several: a Stream, a DataFrame, a file, several files, a folder, a `Recording` or what `read` returns.
        draws: How many complete records to draw.
        seed: A draw depends only on this, its index, the model and the recording's data.
        method: "default", "lstm", "autoencoder", "tf_autoencoder", "dense", a checkpoint's path, or a network.
        apart: Complete each channel on its own, and not with the others of its recording.
        measures: More to measure: any of "coherence", "transfer", "hv", "modes", "waves" and "turbulence".
        device: Where the network runs, such as "cuda" or "mps"; by default the CPU.
        network_class: The path of your own class, such as "mine.GRU", if the checkpoint holds one.
        progress: Called with each share of the work as it is done; the shares add up to 1.
        **options: Those of `read`, such as dt_s, units, clip and inventory; and those of measuring, such as
            periods_s, dampings and highpass_hz. docs/api.md lists them. None stands for the default.

    Returns:
        A `Result`, or for several channels `Results`: a list with one for each.

    Raises:
        InputError: The record or an option cannot be used.
    """
    reading, measuring = ({field.name for field in fields(kind)} for kind in (Options, Measuring))
    if unknown := options.keys() - reading - measuring:
        public = sorted((reading | measuring) - {"companions", "more_measures"})
        raise TypeError(f"reconstruct has no option {min(unknown)!r}; it has {', '.join(public)}")
    drawing, report = Drawing(method, draws, seed, apart, device, network_class), progress or silent
    options = {name: value for name, value in {"more_measures": measures, **options}.items() if value is not None}
    settings = Measuring(**{name: value for name, value in options.items() if name in measuring})
    records = as_records(values, **{name: value for name, value in options.items() if name in reading})
    by_record: dict[Record, ChannelAnalysis] = {}
    groups = [replace(values, channels=tuple(records))] if isinstance(values, Recording) else recordings(records)
    for recording in groups:
        weight = len(recording) / len(records)
        fills = drawing.fills(recording, lambda share, weight=weight: report(share * weight))  # type: ignore[misc]
        analysis = analysed(recording, fills, drawing, settings)
        if analysis.failures:
            component, cause = next(iter(analysis.failures.items()))
            raise InputError(cause if len(records) == 1 else f"{recording.name}, {component}: {cause}")
        by_record |= {result.record: result for result in analysis.channels}
    results = Results(by_record[record] for record in records)  # type: ignore[misc]
    return results if _is_several(values) else results[0]


def analysed(
    recording: Recording, fills: Sequence[Floats | InputError], drawing: Drawing, settings: Measuring
) -> RecordingAnalysis:
    """A `Result` for each channel that has fills."""
    results: list[ChannelAnalysis] = []
    failures = {}
    for record, found in zip(recording, fills, strict=True):
        if isinstance(found, InputError):
            failures[record.component] = " ".join(str(found).split())
        else:
            ensemble = Ensemble(replace(recording, channels=(record,)), (found,))
            model, card = (drawing.model, drawing.network.card) if found.size and not record.faults else ("none", {})
            about = int(drawing.seed), drawing.name, model
            results.append(Result(record, ensemble, *about, card=card, **settings.given))
    if pair := horizontal_pair(results):
        alike = dict(zip(pair, corrected_alike(pair), strict=True))
        results = [alike.get(result, result) for result in results]
    return RecordingAnalysis(recording, results, failures)


def _is_several(values: Any) -> bool:
    """The kind of input decides, not the count, so that code written for one file works for the next."""
    if isinstance(values, list | tuple):
        return isinstance(values[0], Record | str | PathLike) or hasattr(values[0], "stats")
    return isinstance(values, str | PathLike | Recording) or hasattr(values, "traces") or hasattr(values, "columns")
