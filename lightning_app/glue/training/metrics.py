"""The journal paper's scores and the CRPS, as torchmetrics classes that add up over records and processes."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torchmetrics import Metric

from lightning_app.analysis.validation.trials import Trial
from lightning_app.numerics.scoring import scores
from lightning_app.records import Floats, Mask


class EnsembleMetric(Metric):
    """The mean of `score` over every value given to `update(ensemble (draw, value), truth (value,))`."""

    full_state_update = False
    score: Callable[..., Floats | Mask]
    total: Tensor
    count: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("total", torch.tensor(0.0), dist_reduce_fx="sum")  # not float64, which Apple's GPUs lack
        self.add_state("count", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, ensemble: Floats | Tensor, truth: Floats | Tensor, *grid: Floats | Tensor) -> None:
        arrays = (torch.as_tensor(part).detach().cpu().double().numpy() for part in (ensemble, truth, *grid))
        values = self.score(*arrays)
        self.total += float(values.sum())
        self.count += values.size

    def compute(self) -> Tensor:
        return self.total / self.count


class MeanError(EnsembleMetric):
    """e (Eq. 22): the absolute error of the ensemble mean."""

    score = staticmethod(scores.error)


class CRPS(EnsembleMetric):
    """The fair continuous ranked probability score. Of a single fill, it is the absolute error."""

    score = staticmethod(scores.crps)


class IntervalWidth(EnsembleMetric):
    """δ95 (Eq. 21): the width of the 95% interval."""

    def score(self, ensemble: Floats, truth: Floats) -> Floats:
        return scores.width(ensemble)


class Coverage(EnsembleMetric):
    """P95 (Eq. 19), or its like at another level: the share of true values inside the central interval."""

    def __init__(self, level: float = 0.95) -> None:
        super().__init__()
        self.level = level

    def score(self, ensemble: Floats, truth: Floats) -> Mask:
        return scores.covered(ensemble, truth, self.level)


class WassersteinFourier(EnsembleMetric):
    """W_f (Eq. 18) in Hz, averaged over draws. Call `update(densities, true_density, frequency_hz)`."""

    def __init__(self, order: float = 1) -> None:
        super().__init__()
        self.order = order

    def score(self, ensemble: Floats, truth: Floats, frequency_hz: Floats) -> Floats:
        return scores.wasserstein_hz(frequency_hz, ensemble, truth, self.order)


def mean_scores(trials: Sequence[Trial], levels: Sequence[float] = (0.95,), device: str = "cpu") -> dict[str, float]:
    """Each score's mean over the trials of all processes. Each must ask, and name the `device` that links them."""
    table: dict[str, tuple[EnsembleMetric, Callable[[Trial], Sequence[Floats]]]] = {
        "e": (MeanError(), lambda trial: trial.scaled(trial.ensemble, trial.truth.values)),  # observed samples too
        "e_lost": (MeanError(), lambda trial: trial.scaled(*trial.samples)),
        "crps": (CRPS(), lambda trial: trial.scaled(*trial.samples)),
        "psd_error_db": (MeanError(), lambda trial: trial.psd_db),
        "psd_crps_db": (CRPS(), lambda trial: trial.psd_db),
        "delta95": (IntervalWidth(), lambda trial: trial.scaled_psd),
        "w_f_hz": (WassersteinFourier(), lambda trial: (*trial.scaled_psd, trial.psd.frequency_hz)),
    }
    for level in levels:
        table[f"p{100 * level:.0f}_time"] = Coverage(level), lambda trial: trial.samples
        table[f"p{100 * level:.0f}_frequency"] = Coverage(level), lambda trial: trial.scaled_psd
    for metric, compared in table.values():
        metric.set_dtype(torch.float64).to(device)
        for trial in trials:
            metric.update(*compared(trial))
    return {name: metric.compute().item() for name, (metric, _) in table.items()}
