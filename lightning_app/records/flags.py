"""What was noticed about a channel. It is put into words only where it is shown."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from lightning_app.records.arrays import Mask, spans
from lightning_app.records.codes import CODES, Code
from lightning_app.records.errors import option
from lightning_app.records.phrases import stretches

SPANS_KEPT = 4


@dataclass(frozen=True)
class Flag:
    """One thing that was noticed about a channel.

    Attributes:
        details: The plain numbers and names that its sentence quotes.
        spans_s: When, from start to end. Many stretches are given as one that holds them all.
        spoils: The names of the measures that it leaves unusable.
        shortest_s, longest_s: The periods that it leaves usable.
    """

    code: Code
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    spans_s: tuple[tuple[float, float], ...] = ()
    spoils: tuple[str, ...] = ()
    shortest_s: float = 0.0
    longest_s: float = math.inf

    @classmethod
    def of_samples(cls, code: Code, mask: Mask, dt_s: float, first: int | None = 0, **details: Any) -> Self:
        """With how many samples it concerns and, if the place of the mask's `first` sample is known, when."""
        runs = spans(mask)
        kept = runs if len(runs) <= SPANS_KEPT else runs.ravel()[None, [0, -1]]
        spans_s = () if first is None else tuple(map(tuple, ((kept + first) * dt_s).round(9).tolist()))
        return cls(code, {"samples": int(mask.sum()), "runs": len(runs), **details}, spans_s)

    def plain(self) -> dict[str, Any]:
        """As JSON holds it."""
        blank = vars(Flag(self.code))
        return {"code": self.code.value, **{name: value for name, value in vars(self).items() if value != blank[name]}}

    @classmethod
    def of_plain(cls, plain: Mapping[str, Any]) -> Self:
        tuples = {"spans_s": tuple(map(tuple, plain.get("spans_s", ()))), "spoils": tuple(plain.get("spoils", ()))}
        return cls(**{**plain, **tuples, "code": CODES[plain["code"]]})


class _Option:
    def __format__(self, given: str) -> str:
        name, _, value = given.partition("=")
        return option(name, value or None)


def sentence(flag: Flag) -> str:
    if "samples" not in flag.details:
        return flag.code.wording.format(**flag.details, when=stretches(flag.spans_s), option=_Option())
    samples, runs = flag.details["samples"], flag.details["runs"]
    what = f"{samples:,} sample{'s' * (samples != 1)} {flag.code.wording.format(**flag.details)}"
    if not flag.spans_s:
        return f"{what}."
    if runs > len(flag.spans_s):
        ((start_s, end_s),) = flag.spans_s
        return f"{what} ({runs:,} spans from {start_s:.10g} to {end_s:.10g} s)."
    # As --missing takes them.
    return f"{what} ({', '.join(f'{start_s:.10g}:{end_s:.10g}' for start_s, end_s in flag.spans_s)} s)."
