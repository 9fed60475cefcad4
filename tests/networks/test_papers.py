from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from lightning_app.networks.checkpoints import load_imputer
from lightning_app.networks.papers import both_sides, from_the_past
from lightning_app.networks.papers.architectures import NETWORKS
from lightning_app.networks.papers.envelope import offset_and_envelope
from lightning_app.networks.papers.from_the_past import schedule
from lightning_app.networks.papers.locked import LockedLSTM, dropout_masks
from lightning_app.networks.papers.predictor import Scaled
from lightning_app.records import InputError, Record, silent

SINE = np.sin(2 * np.pi * 2 * np.arange(300) * 0.02 + 0.3)
WAYS = [
    {},
    {"observation_noise": True, "gate_masks": True},
    {"predicted_noise": True, "both_sides": True},
]
kinds = pytest.mark.parametrize("kind", NETWORKS)


def small(kind="lstm", **arguments):
    torch.manual_seed(0)
    return NETWORKS[kind](**{"window": 6, "horizon": 3, "hidden": 16, "layers": 2, "dt_s": 0.02} | arguments).eval()


def damaged(values=SINE, share=0.4):
    lost = np.random.default_rng(0).random(values.size) < share
    lost[:4] = lost[100:130] = lost[-5:] = True
    return Record(np.where(lost, np.nan, values), 0.02)


def test_without_dropout_the_lstm_network_equals_torch_lstm():
    network, plain = small(layers=4), nn.LSTM(1, 16, 4, batch_first=True)
    for layer, (weight_ih, weight_hh, bias_ih, bias_hh) in zip(network.stack.layers, plain.all_weights, strict=True):
        weight_ih.data, weight_hh.data, bias_ih.data = layer.weight_ih, layer.weight_hh, layer.bias
        bias_hh.data.zero_()
    context = torch.randn(5, 6)
    means = network(context, dropout_masks(torch.rand(5, 8, 16), 0), torch.zeros(5, 3))
    torch.testing.assert_close(means[..., 0], network.head(plain(context[..., None])[0][:, -1]))


@kinds
def test_every_mask_is_used(kind):
    network, context, target = small(kind), torch.randn(2, 6), torch.randn(2, 3)
    masks = torch.ones(2, network.mask_count, 16)
    plain = network(context, masks, target)
    # The teacher-forced decoder starts from the encoder's state, so the encoder's top output goes nowhere.
    for index in set(range(network.mask_count)) - ({1} if kind == "tf_autoencoder" else set()):
        changed = masks.clone()
        changed[0, index, :8] = 0
        assert (network(context, changed, target) != plain).any(dim=(1, 2)).tolist() == [True, False]


@kinds
def test_only_teacher_forcing_sees_targets_and_only_earlier_ones(kind):
    network, context, target = small(kind), torch.randn(1, 6), torch.randn(1, 3)
    masks = torch.ones(1, network.mask_count, 16)
    moved = network(context, masks, target + torch.tensor([0, 1, 0])) != network(context, masks, target)
    assert moved[0, :, 0].tolist() == [False, False, kind == "tf_autoencoder"]


def test_teacher_forced_sampling_feeds_back_its_own_noisy_samples():
    network, context, noise = small("tf_autoencoder", predicted_noise=True), torch.randn(4, 6), torch.randn(4, 3)
    masks = dropout_masks(torch.rand(4, 4, 16), 0.3)
    samples = network.sample(context, masks, noise)
    mean, log_noise = network.predict(context, masks, samples)
    torch.testing.assert_close(mean + noise * log_noise.exp(), samples)


@kinds
def test_a_predicted_noise_level_differs_by_window_and_has_a_student_likelihood(kind):
    network, context, target = small(kind, predicted_noise=True), torch.randn(7, 6), torch.randn(7, 3)
    masks = torch.ones(7, network.mask_count, 16)
    mean, log_noise = network.predict(context, masks, target)
    assert log_noise.unique().numel() == 21
    likelihood = torch.distributions.StudentT(8, mean, log_noise.exp())
    torch.testing.assert_close(network.nll(context, masks, target), -likelihood.log_prob(target).sum(1))


def test_gate_masks_are_masks_on_the_columns_of_each_gates_weights():
    torch.manual_seed(0)
    layer, x, state = LockedLSTM(3, 5), torch.randn(1, 4, 3), (torch.randn(1, 5), torch.randn(1, 5))
    on_input, on_state = (dropout_masks(torch.rand(1, 4, size), 0.4) for size in (3, 5))
    plain = nn.LSTM(3, 5, batch_first=True)
    plain.weight_ih_l0.data = layer.weight_ih * on_input[0].repeat_interleave(5, 0)
    plain.weight_hh_l0.data = layer.weight_hh * on_state[0].repeat_interleave(5, 0)
    plain.bias_ih_l0.data, plain.bias_hh_l0.data = layer.bias.data.normal_(), torch.zeros(20)
    expected, _ = plain(x, tuple(part[None] for part in state))
    torch.testing.assert_close(layer.with_gate_masks(x, on_input, on_state, state)[0], expected)


@pytest.mark.parametrize(("kind", "raw"), [("lstm", [0, 1, 2, 3]), ("autoencoder", [0, 1, 2, 3]), ("dense", [2])])
def test_with_gate_masks_a_draw_is_blind_only_if_every_gate_drops_the_raw_samples(kind, raw):
    network, context, target = small(kind, gate_masks=True), torch.randn(2, 6), torch.zeros(2, 3)
    masks = torch.ones(2, network.mask_count, 16)
    for parameter in network.parameters():  # with the zero biases of a new network, three gates would act on nothing
        parameter.data += 0.1
    for index in raw:
        assert not torch.allclose(*network(context, masks, target))
        masks[:, index] = 0
    torch.testing.assert_close(*network(context, masks, target))


def test_one_scale_for_the_record_is_its_rms():
    values = np.sin(np.arange(3000)) * np.geomspace(1, 30, 3000)
    np.testing.assert_allclose(offset_and_envelope(values, local=False)[1], values.std(), rtol=1e-3)


def test_the_elbo_terms_are_a_gaussian_likelihood_and_the_priors_weight_decay():
    network, context, target = small("dense", dropout=0.25), torch.randn(7, 6), torch.randn(7, 3)
    masks = torch.ones(7, 2, 16)
    likelihood = torch.distributions.Normal(network(context, masks, target)[..., 0], network.log_noise.exp())
    torch.testing.assert_close(network.nll(context, masks, target), -likelihood.log_prob(target).sum(1))
    for parameter in network.parameters():
        parameter.data.fill_(0.75)  # a masked weight then has φ = 1
    masked, unmasked = 16 * 16 + 3 * 16, 6 * 16 + 16 + 16 + 3
    assert network.kl(2).item() == pytest.approx(2**2 / 2 * (0.75 * masked + 0.75**2 * unmasked))


@kinds
def test_batched_imputation_equals_a_plain_loop_with_one_set_of_masks_per_draw(kind):
    network, record = small(kind), damaged(share=0.15)
    offset, envelope = offset_and_envelope(record.values)
    for draw, actual in zip([7, 2], network.impute(record, [7, 2], seed=3), strict=True):
        uniform = record.rng(3, draw).random((1, network.mask_count, 16), dtype=np.float32)
        masks = dropout_masks(torch.as_tensor(uniform), network.dropout)
        series = np.r_[np.zeros(6), (record.values - offset) / envelope, np.zeros(3)]
        while np.isnan(series).any():
            at = np.isnan(series).argmax()
            run = np.isnan(series[at : at + 3]).cumprod().sum()
            context = torch.tensor(series[None, at - 6 : at], dtype=torch.float32)
            series[at : at + run] = network.sample(context, masks, torch.zeros(1, run)).detach()[0].numpy()
        np.testing.assert_allclose(actual, offset + series[6:-3] * envelope, atol=1e-5)


@pytest.mark.slow
@kinds
@pytest.mark.parametrize("way", WAYS)
def test_draws_differ_where_lost_and_depend_only_on_seed_data_and_index(kind, way):
    network, record, shares = small(kind, **way), damaged(), []
    for parameter in network.parameters():  # with the zero biases of a new network, rest stays exactly at rest
        parameter.data += 0.02
    ensemble = network.impute(record, range(5), 0, shares.append)
    assert sum(shares) == pytest.approx(1)
    assert (ensemble[:, ~record.lost] == record.values[~record.lost]).all()
    assert (np.ptp(ensemble[:, record.lost], axis=0) > 0).all()
    np.testing.assert_allclose(network.impute(record, [4, 1], 0), ensemble[[4, 1]], atol=1e-5)
    assert not np.allclose(network.impute(record, [0], 1), ensemble[0], atol=1e-3)


@pytest.mark.parametrize("way", WAYS)
def test_more_draws_than_fit_in_one_batch(way, monkeypatch):
    monkeypatch.setattr(both_sides, "BATCH_SAMPLES", 4000)
    network, record = small("dense", **way), damaged()
    np.testing.assert_allclose(network.impute(record, range(600), 0)[599:], network.impute(record, [599], 0), atol=1e-5)


def test_two_channels_do_not_share_masks():
    network, record = small(), damaged()
    doubled = network.impute(Record(2 * record.values, 0.02), range(3), 0)
    assert not np.allclose(doubled / 2, network.impute(record, range(3), 0), atol=1e-3)


def test_observation_noise_has_the_likelihoods_spread():
    network, record = small("dense", dropout=0, observation_noise=True), damaged(share=0)
    expected = network.log_noise[0].exp().item() * offset_and_envelope(record.values)[1][100]
    assert network.impute(record, range(1000), 0)[:, 100].std() == pytest.approx(expected, rel=0.08)


@pytest.mark.slow
@given(st.floats(-30, 30), st.floats(-1000, 1000))
def test_scale_and_offset_carry_through(log_scale, offset):
    network, record, scale = small("dense", dropout=0), damaged(), 10**log_scale
    moved = network.impute(Record(scale * (record.values + offset), 0.02), [0], 0)
    np.testing.assert_allclose(moved / scale - offset, network.impute(record, [0], 0), atol=1e-4)


def test_the_envelope_follows_the_local_rms_through_damage_and_zero_padding():
    true = np.geomspace(1, 30, 3000)
    values = np.r_[np.zeros(300), true * np.sqrt(2) * np.sin(np.arange(3000))]
    offset, envelope = offset_and_envelope(damaged(values + 500).values)
    assert offset == 500
    assert envelope.min() > 0
    np.testing.assert_allclose(envelope[400:-100], true[100:-100], rtol=0.2)


@pytest.mark.parametrize("way", WAYS[1:])
def test_clipped_samples_are_drawn_at_or_beyond_their_rail(way):
    record = Record(SINE.clip(-0.6, 0.8), 0.02, clip=(-0.6, 0.8))
    ensemble = small(**way).impute(record, range(8), 0)
    assert ensemble[:, SINE >= 0.8].min() >= 0.8
    assert ensemble[:, SINE <= -0.6].max() <= -0.6
    assert ensemble.max() > 0.8


@given(st.lists(st.booleans(), min_size=1, max_size=80), st.integers(1, 8), st.integers(1, 4))
def test_the_schedule_fills_each_sample_once_and_only_after_its_window(lost, window, horizon):
    waiting = np.array(lost)
    for pieces in schedule(np.array(lost), window, horizon):
        assert not any(waiting[max(0, start - window) : start].any() for start, _ in pieces)
        for start, length in pieces:
            assert 1 <= length <= horizon
            assert waiting[start : start + length].all()
            waiting[start : start + length] = False
    assert not waiting.any()


def test_gaps_that_are_a_window_apart_share_their_batches():
    lost = np.tile(np.r_[np.zeros(10, bool), np.ones(6, bool)], 10)
    assert [len(pieces) for pieces in schedule(lost, window=10, horizon=3)] == [10, 10]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (Record(damaged().values, 0.01), r"50 Hz.*100 Hz.*gapspec fit --config lstm --like FILE"),
        (Record(np.full(20, np.nan), 0.02), "no sample was observed"),
        (damaged(np.ones(300)), "same value"),
    ],
)
def test_a_record_that_cannot_be_completed_is_refused(record, message):
    with pytest.raises(InputError, match=message):
        small().impute(record, range(2), 0)


def test_an_untrained_network_is_refused():
    with pytest.raises(InputError, match="not been trained"):
        small(dt_s=None).impute(damaged(), range(2), 0)


@pytest.mark.parametrize("kind", ["tf_autoencoder", "dense"])
@pytest.mark.parametrize("way", [from_the_past, both_sides])
def test_drawing_never_asks_the_device_for_a_value(kind, way, monkeypatch):
    """Tensors on the meta device have none, so whatever would wait for a GPU fails there."""
    monkeypatch.setattr(both_sides, "WARM_UP", 1)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which that device lacks
    network = small(kind, window=2, predicted_noise=True, observation_noise=True).to("meta")
    unbounded = np.full(30, np.inf)
    record = Scaled(np.where(np.arange(30) % 9 > 4, np.nan, 1), -unbounded, unbounded, np.random.default_rng)
    with torch.no_grad():
        assert way.draw(network, record, [0, 26], silent).shape == (2, 12)


def test_on_apples_gpus_float32_gives_the_same_draws(monkeypatch):
    network, record = load_imputer("dense"), damaged(SINE + np.random.default_rng(1).normal(0, 0.05, 300))
    expected = network.impute(record, range(5), 0)
    monkeypatch.setattr(nn.Parameter, "is_mps", True, raising=False)
    assert 0 < np.abs(network.impute(record, range(5), 0) - expected).max() < 0.02


@kinds
@pytest.mark.parametrize("way", WAYS[1:])
@pytest.mark.gpu
def test_cuda_gives_the_cpus_draws_and_gradients(kind, way):
    results = []
    for device in ("cpu", "cuda"):
        network = small(kind, **way).to(device)
        inputs = torch.randn(9, 6), dropout_masks(torch.rand(9, network.mask_count, 16), 0.3), torch.randn(9, 3)
        network.nll(*(part.to(device) for part in inputs)).mean().backward()
        results.append([network.impute(damaged(), range(5), 0), *(p.grad.cpu().numpy() for p in network.parameters())])
    for on_cpu, on_cuda in zip(*results, strict=True):
        np.testing.assert_allclose(on_cuda, on_cpu, atol=1e-3)
