"""Bayesian linear regression whose prior variances the evidence sets (MacKay, 1992)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from lightning_app.numerics.gaussian.kernels import Indices
from lightning_app.records import Floats, Mask

_ROUNDS = 12
_FIRST_VARIANCE = 0.1
_PREFERS_NONE = 0.5  # added to the coefficients that the data determine: a prior that draws each variance to zero
_LEAST_LEFT = 1e-8  # of the target's power; a copy of it would leave none


@dataclass(frozen=True, eq=False)
class Regression:
    """The posterior of the coefficients, each in units of its prior's standard deviation, `spread`.

    Attributes:
        root: A square root of their covariance.
        gain: In ln evidence, over a model without regressors.
    """

    spread: Floats
    mean: Floats
    root: Floats
    gain: float

    @classmethod
    def of(cls, gram: Floats, count: float, family: Indices) -> Self:
        """From the Gram matrix of the target and then the regressors. Those of one `family` share a variance."""
        total, moments, normal = gram[0, 0], gram[0, 1:], gram[1:, 1:]
        family = np.unique(family, return_inverse=True)[1]
        variance, noise = np.full(family.max() + 1, _FIRST_VARIANCE), total / count
        for _ in range(_ROUNDS):
            spread = np.sqrt(variance)[family]
            precision = spread[:, None] * normal * spread / noise
            precision[np.diag_indices_from(precision)] = 1 + (1 + 1e-12) * precision.diagonal()
            root = linalg.lapack.dtrtri(linalg.cholesky(precision, check_finite=False))[0]
            mean = root @ (root.T @ (spread * moments)) / noise
            plain, determined = spread * mean, 1 - (root**2).sum(1)
            variance = np.bincount(family, plain**2) / (np.bincount(family, determined) + _PREFERS_NONE)
            left = max(total - 2 * plain @ moments + plain @ normal @ plain, _LEAST_LEFT * total)
            noise = left / max(count - determined.sum(), count / 4)
        fit = count * np.log(total / (count * noise)) + count - left / noise
        return cls(spread, mean, root, (fit - mean @ mean) / 2 + np.log(root.diagonal()).sum())

    def gain_of(self, some: Mask) -> float:
        """What these regressors add to the others' ln evidence: Savage and Dickey's ratio of densities at zero."""
        factor = linalg.qr(self.root[some].T, mode="r")[0][: some.sum()]
        distance = linalg.solve_triangular(factor, self.mean[some], trans="T")
        return distance @ distance / 2 + np.log(np.abs(factor.diagonal())).sum()
