"""Physical parameters that are fixed or random. A distribution is text, the same in YAML, a table and Python."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from lightning_app.records import MAX_SAMPLES, InputError

Parameter = float | str
Limits = Mapping[str, tuple[float, float] | tuple[str, ...]]

POSITIVE = (1e-12, 1e12)
_FORMS = (
    "uniform(low, high), log_uniform(low, high), normal(mean, sd), normal(mean, sd, low, high), "
    "lognormal(median, sd of ln) or choice(a, b, ...)"
)


def _normal(rng: np.random.Generator, mean: float, sd: float, low: float = -np.inf, high: float = np.inf) -> float:
    if sd <= 0:
        raise ValueError
    return mean + sd * ndtri(rng.uniform(ndtr((low - mean) / sd), ndtr((high - mean) / sd)))


_DISTRIBUTIONS: dict[str, Callable[..., float]] = {
    "uniform": lambda rng, low, high: rng.uniform(low, high),
    "log_uniform": lambda rng, low, high: np.exp(rng.uniform(np.log(low), np.log(high))),
    "normal": _normal,
    "lognormal": lambda rng, median, sd: rng.lognormal(np.log(median), sd),
}


def draw(parameter: Parameter, rng: np.random.Generator) -> float | str:
    """A value of the parameter: a number or word as it is, or one draw from text such as "uniform(5, 7)"."""
    call = re.fullmatch(r"\s*([\w-]+)\s*\((.*)\)\s*", str(parameter))
    if call is None:
        try:
            return float(parameter)
        except ValueError:
            return str(parameter).strip().lower()
    name, arguments = call[1].lower(), call[2].split(",")
    if name == "choice":
        return draw(arguments[rng.integers(len(arguments))], rng)
    try:
        with np.errstate(all="raise"):
            return float(_DISTRIBUTIONS[name](rng, *map(float, arguments)))
    except (KeyError, TypeError, ValueError, ArithmeticError):
        raise InputError(f"cannot draw from {parameter!r}; write {_FORMS}") from None


@dataclass(frozen=True, kw_only=True)
class Parametric:
    """Base of the simulators whose physical parameters may be distributions.

    Attributes:
        dt_s: The time step. Power above the Nyquist frequency is left out, never aliased.
    """

    # Each physical parameter's range, or the words it may be.
    limits: ClassVar[Limits] = {}

    dt_s: float = 0.02

    def __post_init__(self) -> None:
        if not 0 < self.dt_s < np.inf:
            raise InputError(f"dt_s must be a positive number of seconds, not {self.dt_s}")
        self.parameters(np.random.default_rng(0))  # report a mistyped parameter before any work starts

    def parameters(self, rng: np.random.Generator) -> dict[str, Any]:
        """One draw of every physical parameter that is not None."""
        drawn = {name: draw(getattr(self, name), rng) for name in self.limits if getattr(self, name) is not None}
        for name, value in drawn.items():
            limits: Any = self.limits[name]
            if isinstance(limits[0], str):
                if value not in limits:
                    raise InputError(f"{name} must be one of {', '.join(limits)}, not {value!r}")
            elif isinstance(value, str):
                raise InputError(f"{name} must be a number or {_FORMS}, not {value!r}")
            elif not limits[0] <= value <= limits[1]:
                wanted = "positive" if limits == POSITIVE else f"from {limits[0]:g} to {limits[1]:g}"
                raise InputError(f"{name} must be {wanted}, but {getattr(self, name)} gave {value:g}")
        return drawn

    def samples(self, duration_s: float) -> int:
        """How many samples a record of this duration has."""
        samples = round(duration_s / self.dt_s)
        if not 8 <= samples <= MAX_SAMPLES:
            raise InputError(
                f"{duration_s:g} s at dt_s = {self.dt_s:g} is {samples:,} samples; "
                f"a simulation has from 8 to {MAX_SAMPLES:,}"
            )
        return samples
