import pytest
import torch
from torch import nn

from lightning_app.networks.papers.locked import LockedLSTM, dropout_masks


@pytest.fixture
def layer():
    torch.manual_seed(0)
    layer = LockedLSTM(3, 5).double()
    nn.init.normal_(layer.bias)
    return layer


def plain_lstm(layer, input_mask=1.0, state_mask=1.0):
    """torch's own LSTM, with one data point's masks multiplied into the columns of its weights."""
    plain = nn.LSTM(layer.inputs, layer.hidden, batch_first=True).double()
    plain.load_state_dict(
        {
            "weight_ih_l0": layer.weight_ih * input_mask,
            "weight_hh_l0": layer.weight_hh * state_mask,
            "bias_ih_l0": layer.bias,
            "bias_hh_l0": torch.zeros_like(layer.bias),
        }
    )
    return plain


def masks(batch, size, dropout=0.4):
    return dropout_masks(torch.rand(batch, size, dtype=torch.float64), dropout)


def test_without_dropout_it_equals_torch_lstm_in_values_and_gradients(layer):
    x, plain = torch.randn(4, 9, 3, dtype=torch.float64), plain_lstm(layer)
    outputs, (hidden, cell) = layer(x, masks(4, 3, 0), masks(4, 5, 0))
    expected, (expected_hidden, expected_cell) = plain(x)
    torch.testing.assert_close((outputs, hidden, cell), (expected, expected_hidden[0], expected_cell[0]))
    outputs.square().sum().backward()
    expected.square().sum().backward()
    torch.testing.assert_close([p.grad for p in layer.parameters()], [p.grad for p in plain.parameters()][:3])


def test_masks_are_locked_over_time_so_each_data_point_has_one_set_of_weights(layer):
    x, input_mask, state_mask = torch.randn(4, 30, 3, dtype=torch.float64), masks(4, 3), masks(4, 5)
    outputs, _ = layer(x, input_mask, state_mask)
    for point in range(4):
        expected, _ = plain_lstm(layer, input_mask[point], state_mask[point])(x[point])
        torch.testing.assert_close(outputs[point], expected)


def test_the_fast_path_for_inference_equals_the_forward_pass(layer):
    x, state_mask = torch.randn(4, 9, 3, dtype=torch.float64), masks(4, 5)
    for state in (None, layer(x, None, state_mask)[1]):
        torch.testing.assert_close(layer.infer(x, state_mask, state), layer(x, None, state_mask, state))


def test_reverse_runs_from_the_last_time_to_the_first(layer):
    x, state_mask = torch.randn(2, 7, 3, dtype=torch.float64), masks(2, 5)
    outputs, (hidden, _) = layer(x, None, state_mask, reverse=True)
    torch.testing.assert_close(outputs, layer(x.flip(1), None, state_mask)[0].flip(1))
    torch.testing.assert_close(hidden, outputs[:, 0])


@pytest.mark.parametrize("steps", [1, 4])
@pytest.mark.parametrize("warm", [False, True])
def test_the_backward_pass_matches_finite_differences(layer, warm, steps):
    input_mask, state_mask = masks(2, 3), masks(2, 5)

    def run(x, weight, *state):
        arguments = (x, input_mask, state_mask, state or None)
        outputs, state = torch.func.functional_call(layer, {"weight_hh": weight}, arguments)
        return outputs, *state

    shapes = [(2, steps, 3), (20, 5)] + [(2, 5)] * 2 * warm
    assert torch.autograd.gradcheck(run, [torch.randn(s, dtype=torch.float64, requires_grad=True) for s in shapes])


def test_masks_drop_the_stated_share_and_have_mean_one():
    torch.manual_seed(0)
    mask = masks(1000, 100, dropout=0.3)
    assert (mask == 0).double().mean() == pytest.approx(0.3, abs=0.01)
    assert mask.mean() == pytest.approx(1, abs=0.01)


def test_mixed_precision_keeps_the_recurrence_in_float32(layer):
    layer, x, state_mask = layer.float(), torch.randn(2, 50, 3), masks(2, 5)
    with torch.autocast("cpu", torch.bfloat16):
        outputs, _ = layer(x, None, state_mask)
    outputs.sum().backward()
    assert outputs.dtype == torch.float32
    torch.testing.assert_close(outputs, layer(x, None, state_mask)[0], atol=0.03, rtol=0)
