"""A channel in the form in which a network completes it, and the way back for its fills."""

from dataclasses import dataclass, replace
from functools import cached_property

from lightning_app.analysis.ensemble import unwrapped_record
from lightning_app.numerics.tides import tide_under
from lightning_app.records import Floats, Record


@dataclass(frozen=True, eq=False)
class Modelled:
    """A direction is unwrapped, and a water level loses its tide. Any other channel is taken as it is."""

    original: Record

    @property
    def record(self) -> Record:
        if self._tide is not None:
            return replace(self.original, values=self.original.values - self._tide)
        return unwrapped_record(self.original)

    def restored(self, fills: Floats) -> Floats:
        """(draw, lost) fills of `record` as those of the original, within the values that it can take."""
        original = self.original
        if original.circle:
            return original.circle.wrapped(fills)
        if self._tide is not None:
            fills = fills + self._tide[original.lost]
        return fills if original.floor is None else fills.clip(original.floor)

    @cached_property
    def _tide(self) -> Floats | None:
        original = self.original
        may_be_water = original.quantity in ("unknown", "displacement") and not (original.clip or original.circle)
        return tide_under(original.values, original.dt_s) if may_be_water else None
