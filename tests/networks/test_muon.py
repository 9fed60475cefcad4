import pytest
import torch

from lightning_app.networks.muon import Muon

SHAPES = [(6, 3), (3, 6), (6, 3), (4, 2, 3), (4, 2, 3)]


def stepped(weights, gradients, orthogonal):
    weights = [torch.nn.Parameter(weight.clone()) for weight in weights]
    optimizer = Muon([{"params": weights, "orthogonal": orthogonal}], lr=0.1)
    for each in zip(*gradients, strict=True):
        for weight, gradient in zip(weights, each, strict=True):
            weight.grad = gradient
        optimizer.step()
    return [weight.detach() for weight in weights]


@pytest.mark.parametrize("orthogonal", [True, False])
def test_weights_that_share_a_batch_move_as_each_would_alone(orthogonal):
    torch.manual_seed(0)
    weights = [torch.randn(shape) for shape in SHAPES]
    gradients = [10.0**place * torch.randn(3, *shape) for place, shape in enumerate(SHAPES)]
    alone = [stepped([weight], [own], orthogonal)[0] for weight, own in zip(weights, gradients, strict=True)]
    torch.testing.assert_close(stepped(weights, gradients, orthogonal), alone)


def test_an_orthogonal_step_keeps_the_gradients_singular_vectors_and_evens_its_singular_values():
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(25, 4), full_matrices=False)
    gradient = left * torch.tensor([30, 10, 3, 1]) @ right
    (moved,) = stepped([torch.zeros(25, 4)], [gradient[None]], orthogonal=True)
    values = left.T @ -moved @ right.T / 0.1  # an RMS of 0.2 in 25 × 4 means singular values of 1
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-4, rtol=0)
    assert values.diag().numpy() == pytest.approx(1, abs=0.35)


def test_the_other_weights_move_by_the_rate_under_a_steady_gradient_of_any_size():
    gradients = torch.tensor([1e-3, -50.0]).expand(200, 2)
    (before,), (after,) = (stepped([torch.zeros(2)], [gradients[:steps]], False) for steps in (199, 200))
    assert (after - before).tolist() == pytest.approx([-0.1, 0.1], rel=1e-3)
