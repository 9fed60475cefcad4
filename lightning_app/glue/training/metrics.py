"""The journal paper's scores and the CRPS, as torchmetrics classes that add up over records and processes."""

from abc import abstractmethod

import torch
from torch import Tensor
from torchmetrics import Metric

from lightning_app.numerics.scoring import scores
from lightning_app.records import Floats, Mask


class EnsembleMetric(Metric):
    """The mean of a score over every value given to `update(ensemble (draw, value), truth (value,))`."""

    full_state_update = False
    total: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("total", torch.tensor(0.0), dist_reduce_fx="sum")  # not float64, which Apple's GPUs lack
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    @abstractmethod
    def score(self, ensemble: Floats, truth: Floats, *grid: Floats) -> Floats | Mask:
        """The score of each value."""

    def update(self, ensemble: Floats | Tensor, truth: Floats | Tensor, *grid: Floats | Tensor) -> None:
        arrays = (torch.as_tensor(part).detach().cpu().double().numpy() for part in (ensemble, truth, *grid))
        values = self.score(*arrays)
        self.total += float(values.sum())
        self.count += values.size

    def compute(self) -> Tensor:
        return self.total / self.count


class MeanError(EnsembleMetric):
    """e (Eq. 22): the absolute error of the ensemble mean."""

    def score(self, ensemble: Floats, truth: Floats, *grid: Floats) -> Floats:
        return scores.error(ensemble, truth)


class Coverage(EnsembleMetric):
    """P95 (Eq. 19), or its like at another level: the share of true values inside the central interval."""

    def __init__(self, level: float = 0.95) -> None:
        super().__init__()
        self.level = level

    def score(self, ensemble: Floats, truth: Floats, *grid: Floats) -> Mask:
        return scores.covered(ensemble, truth, self.level)


class IntervalWidth(EnsembleMetric):
    """δ95 (Eq. 21): the width of the 95% interval."""

    def score(self, ensemble: Floats, truth: Floats, *grid: Floats) -> Floats:
        return scores.width(ensemble)


class CRPS(EnsembleMetric):
    """The fair continuous ranked probability score. Of a single fill, it is the absolute error."""

    def score(self, ensemble: Floats, truth: Floats, *grid: Floats) -> Floats:
        return scores.crps(ensemble, truth)


class WassersteinFourier(EnsembleMetric):
    """W_f (Eq. 18) in Hz, averaged over draws. Call `update(densities, true_density, frequency_hz)`."""

    def __init__(self, order: float = 1) -> None:
        super().__init__()
        self.order = order

    def score(self, ensemble: Floats, truth: Floats, *grid: Floats) -> Floats:
        return scores.wasserstein_hz(grid[0], ensemble, truth, self.order)
