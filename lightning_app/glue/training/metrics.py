"""The journal paper's scores and the CRPS, as torchmetrics classes that add up over records and processes."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor, nn
from torchmetrics import Metric

from lightning_app.numerics import scores
from lightning_app.numerics.record import Floats, Mask
from lightning_app.numerics.spectra import psd

TOP_SHARE_OF_NYQUIST = 0.8  # the paper stops at 20 Hz, on records at 50 Hz
CALIBRATION_LEVELS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)


class EnsembleMetric(Metric):
    """The mean of a score over every value given to `update(ensemble (draw, value), truth (value,))`."""

    full_state_update = False
    total: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("total", "count"):
            self.add_state(name, torch.zeros((), dtype=torch.float64), dist_reduce_fx="sum")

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
        return np.abs(ensemble.mean(axis=0) - truth)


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


class ScoreCard(nn.Module):
    """Every score of one method. Each record is scaled to unit variance, so that strong ones count no more."""

    def __init__(self, levels: tuple[float, ...] = (0.95,)) -> None:
        super().__init__()
        self.e, self.e_lost, self.crps = MeanError(), MeanError(), CRPS()
        self.psd_error_db, self.psd_crps_db = MeanError(), CRPS()
        self.delta95, self.w_f_hz = IntervalWidth(), WassersteinFourier()
        self.in_time, self.in_frequency = [Coverage(level) for level in levels], [Coverage(level) for level in levels]
        for level, in_time, in_frequency in zip(levels, self.in_time, self.in_frequency, strict=True):
            self.add_module(coverage_name(level, "time"), in_time)
            self.add_module(coverage_name(level, "frequency"), in_frequency)

    def update(self, ensemble: Floats, truth: Floats, lost: Mask, dt_s: float) -> None:
        """Score complete records (draw, time) against the truth (time,)."""
        ensemble, truth = ensemble / truth.std(), truth / truth.std()
        frequency_hz, density = psd(np.vstack([truth, ensemble]), dt_s)
        kept = frequency_hz <= TOP_SHARE_OF_NYQUIST * 0.5 / dt_s
        frequency_hz, density = frequency_hz[kept], density[:, kept]
        decibels = 10 * np.log10(density + np.finfo(float).tiny)
        self.e.update(ensemble, truth)
        for metric in (self.e_lost, self.crps, *self.in_time):
            metric.update(ensemble[:, lost], truth[lost])
        for metric in (self.delta95, *self.in_frequency):
            metric.update(density[1:], density[0])
        for metric in (self.psd_error_db, self.psd_crps_db):
            metric.update(decibels[1:], decibels[0])
        self.w_f_hz.update(density[1:], density[0], frequency_hz)

    def compute(self) -> dict[str, float]:
        """The scores over all processes, each of which must call this."""
        return {name: float(metric.compute()) for name, metric in self.named_children() if isinstance(metric, Metric)}


def coverage_name(level: float, domain: str) -> str:
    return f"p{100 * level:.0f}_{domain}"
