import numpy as np
import pytest
import torch

from lightning_app.glue.training.metrics import CRPS, Coverage, IntervalWidth, MeanError, WassersteinFourier


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        (MeanError(), np.sqrt(2 / np.pi)),
        (Coverage(), 0.95),
        (Coverage(0.5), 0.5),
        (IntervalWidth(), 2 * 1.96),
        (CRPS(), 1 / np.sqrt(np.pi)),
    ],
)
def test_scores_of_a_calibrated_gaussian_ensemble(metric, expected):
    rng = np.random.default_rng(0)
    metric.update(rng.normal(size=(400, 6000)), rng.normal(size=6000))
    assert metric.compute().item() == pytest.approx(expected, rel=0.025)


def test_a_metric_weights_records_by_their_values_and_takes_tensors():
    metric = MeanError()
    metric.update(torch.ones(2, 3), torch.zeros(3))
    metric.update(np.full((2, 1), 5.0), np.zeros(1))
    assert metric.compute() == 2


def test_w_f_is_the_distance_that_the_power_moved():
    metric = WassersteinFourier()
    metric.update(7 * np.eye(10)[[4, 8]], np.eye(10)[2], 0.5 * np.arange(10))
    assert metric.compute().item() == pytest.approx((1 + 3) / 2)
