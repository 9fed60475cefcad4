"""A banded precision matrix, factorised."""

import numpy as np

from lightning_app.numerics.gaussian import kernels
from lightning_app.records import Floats, InputError


class Precision:
    """Q = band + diag(extra), in the storage that `kernels` describes. Every operation takes linear time."""

    def __init__(self, band: Floats, reach: kernels.Indices, extra: Floats | float = 0.0) -> None:
        self._band, self.reach, self._diagonal = band, reach, band[:, -1] + extra
        for ridge in (1e-15, 1e-13, 1e-10, 1e-6):  # the least that outweighs rounding; more would damp long gaps
            self.factor = kernels.cholesky(band, reach, extra + ridge * band[:, -1], np.zeros(band.shape))
            if (self.factor[:, -1] > 0).all():
                return
        raise InputError("the model gives no valid spectrum for this record; its weights may be damaged")

    def plus(self, extra: Floats) -> "Precision":
        return Precision(self._band, self.reach, extra) if extra.any() else self

    def solve(self, right: Floats) -> Floats:
        """Q⁻¹·right, for right of shape (lost, signal)."""
        return kernels.solve_upper(self.factor, self.reach, kernels.solve_lower(self.factor, self.reach, right))

    def variances(self) -> Floats:
        """The diagonal of Q⁻¹."""
        return np.maximum(kernels.inverse_diagonal(self.factor, self.reach), 1 / self._diagonal)

    def deviations(self, rngs: list[np.random.Generator]) -> Floats:
        """(draw, lost) from N(0, Q⁻¹), one from each generator."""
        noise = np.stack([rng.standard_normal(self.reach.size) for rng in rngs], axis=1)
        return kernels.solve_upper(self.factor, self.reach, noise).T.copy()
