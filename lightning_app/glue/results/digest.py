"""What a record's report and tables show, without the ensembles, so that one channel at a time is in memory."""

from dataclasses import dataclass, field
from typing import Any, Self

from lightning_app.glue.results.estimates import Estimate, EvolutionaryEstimate
from lightning_app.glue.results.result import Result
from lightning_app.glue.results.verdict import Verdict, judge
from lightning_app.numerics.bands import Band
from lightning_app.numerics.record import Floats, Record

EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class ChannelDigest:
    """The fields are those of `Result`, and the first few draws as `examples`."""

    record: Record
    folder: str
    verdict: Verdict
    processing: str
    waveform: Band
    examples: Floats
    psd: Estimate
    epsd: EvolutionaryEstimate
    fourier: Estimate
    response: Estimate | None
    measures: dict[str, Estimate]

    @classmethod
    def of(cls, result: Result, folder: str) -> Self:
        return cls(
            result.record,
            folder,
            judge(result),
            result.processing,
            result.waveform,
            result.ensemble[:EXAMPLES].copy(),
            result.psd,
            result.epsd,
            result.fourier,
            result.response,
            result.measures,
        )


@dataclass(frozen=True, eq=False)
class RecordDigest:
    """All of a record's channels.

    Attributes:
        provenance: The version, model, seed, draws, options, and the inputs with their hashes.
        failures: The component and the reason, for each channel that gave no result or no export.
        rotd: "rotd50" and "rotd100", where there are two horizontals.
        horizontals: Their components.
    """

    name: str
    channels: list[ChannelDigest]
    provenance: dict[str, Any]
    failures: list[tuple[str, str]] = field(default_factory=list)
    rotd: dict[str, Estimate] = field(default_factory=dict)
    horizontals: tuple[str, ...] = ()
