"""The CUDA graph. On a CPU, a stand-in takes the place of torch's capture, and checks how it is used."""

import gc
import weakref
from contextlib import nullcontext

import pytest
import torch
from pytorch_lightning import Callback, Trainer, seed_everything

from lightning_app.glue.training import window_module
from lightning_app.glue.training.graphs import ElboTerms
from lightning_app.glue.training.window_module import WindowModule, train
from lightning_app.glue.training.windows import WindowData
from lightning_app.networks.papers.architectures import NETWORKS, Dense
from tests.glue.training.test_windows import AR1

SMALL = {"window": 4, "horizon": 2, "hidden": 12, "layers": 2, "dropout": 0.2, "muon": True}
BATCH, LAST_BATCH = 50, 15  # three simulations have 165 windows


class Own(Dense):
    pass


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """The weights after two epochs, each with a short last batch and validation."""
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # so that what Lightning sets is undone after the test

    def fitted(architecture="lstm", accelerator="cpu", trainer=None, **settings):
        seed_everything(0, verbose=False)
        module = WindowModule(architecture, **SMALL | settings)
        data = WindowData(AR1(), count=5, batch_size=BATCH, cache_dir=tmp_path)
        options = {"max_epochs": 2, "limit_val_batches": 1} | (trainer or {})
        return train(module, data, accelerator=accelerator, **options).state_dict()

    return fitted


@pytest.fixture
def replays(monkeypatch):
    """The rows of each replay, by graph."""
    graphs = []

    def capture(terms, samples, allow_unused_input):
        assert allow_unused_input and not torch.is_autocast_cache_enabled()
        assert not torch.is_autocast_enabled("cpu")  # the backward pass is recorded here too
        forward = terms.forward
        graphs.append(rows := [])

        def replay(*inputs):
            assert torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
            assert [(part.shape, part.dtype) for part in inputs] == [(part.shape, part.dtype) for part in samples]
            rows.append(len(inputs[0]))
            return forward(*inputs)

        terms.forward = replay
        return terms

    monkeypatch.setattr(window_module, "GRAPH_DEVICE", "cpu")
    monkeypatch.setattr(torch.cuda, "make_graphed_callables", capture)
    return graphs


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_each_batch_size_is_captured_once_and_only_training_replays(fit, replays, precision):
    graphed = fit(trainer={"precision": precision})
    eager = fit(trainer={"precision": precision}, cuda_graph=False)
    assert replays == [[BATCH] * 6, [LAST_BATCH] * 2]
    torch.testing.assert_close(graphed, eager, rtol=0, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize(("asked", "graphs"), [(None, 0), (True, 2)])
def test_a_users_own_network_must_opt_in(fit, replays, asked, graphs):
    fit(Own, cuda_graph=asked)
    assert len(replays) == graphs


def test_gradients_that_accumulate_are_not_replayed(fit, replays):
    fit(trainer={"accumulate_grad_batches": 2})
    assert not replays


@pytest.mark.slow
def test_weights_that_are_unfrozen_get_a_new_graph(fit, replays):
    """A graph gives gradients only to the weights that wanted them when it was captured."""

    class Unfreeze(Callback):
        def on_train_epoch_start(self, trainer, module):
            module.network.stack.requires_grad_(trainer.current_epoch > 0)

    fit(trainer={"callbacks": [Unfreeze()]})
    assert replays == [[BATCH] * 3, [LAST_BATCH]] * 2


@pytest.mark.slow
def test_an_earlier_fits_graph_is_destroyed_before_a_capture_and_so_not_during_it(fit, monkeypatch):
    captured = []

    def capture(terms, *_, **__):
        assert not any(earlier() for earlier in captured)
        captured.append(weakref.ref(terms))
        terms.itself = [terms]  # as torch's graph does, it refers to itself
        return terms

    monkeypatch.setattr(window_module, "GRAPH_DEVICE", "cpu")
    monkeypatch.setattr(torch.cuda, "make_graphed_callables", capture)
    gc.disable()
    try:
        for _ in range(2):
            fit(trainer={"max_steps": 1})
    finally:
        gc.enable()
    assert len(captured) == 2


def test_a_failed_capture_gets_one_line_and_training_goes_on_eagerly(fit, monkeypatch, capsys):
    def refuse(*_, **__):
        raise RuntimeError("CUDA error: operation not permitted when stream is capturing\nFor debugging, ...")

    eager = fit()
    monkeypatch.setattr(window_module, "GRAPH_DEVICE", "cpu")
    monkeypatch.setattr(torch.cuda, "make_graphed_callables", refuse)
    torch.testing.assert_close(fit(), eager, rtol=0, atol=0)
    (line,) = capsys.readouterr().out.splitlines()
    assert "without a CUDA graph" in line and line.endswith("when stream is capturing")


@pytest.mark.slow
def test_graphs_stay_out_of_checkpoints_and_are_not_kept_for_a_later_fit(replays, tmp_path):
    class Names(Callback):
        def on_train_batch_end(self, trainer, module, *_):
            assert [name for name, _ in module.named_children()] == ["network"]
            assert module.network.training

    module, data = WindowModule("dense", **SMALL), WindowData(AR1(), count=5, batch_size=BATCH, cache_dir=tmp_path)
    for _ in range(2):
        train(module, data, accelerator="cpu", max_steps=2, callbacks=[Names()])
    assert replays == [[BATCH] * 2] * 2


@pytest.mark.parametrize("gate_masks", [False, True])
@pytest.mark.parametrize("kind", NETWORKS)
def test_what_is_captured_never_asks_the_device_for_a_value(kind, gate_masks, monkeypatch):
    """That would fail a capture. Tensors on the meta device have no values, so it fails there too."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which that device lacks
    network = NETWORKS[kind](2, 2, 4, 2, predicted_noise=True, gate_masks=gate_masks).to("meta")
    shapes = (3, 2), (3, network.mask_count, 4), (3, 2)
    nll, kl = ElboTerms(network, 1.0)(*(torch.empty(shape, device="meta") for shape in shapes))
    (nll.sum() + kl).backward()
    assert all(weight.grad.shape == weight.shape for weight in network.parameters())


@pytest.fixture
def captures(monkeypatch):
    """The rows of each real capture that succeeded."""
    rows, capture = [], torch.cuda.make_graphed_callables

    def counted(terms, samples, **options):
        graphed = capture(terms, samples, **options)
        rows.append(len(samples[0]))
        return graphed

    monkeypatch.setattr(torch.cuda, "make_graphed_callables", counted)
    return rows


@pytest.mark.gpu
@pytest.mark.parametrize("gate_masks", [False, True])
@pytest.mark.parametrize("kind", NETWORKS)
def test_a_graph_trains_as_eager_steps_do(fit, captures, kind, gate_masks):
    graphed, eager = (fit(kind, "cuda", gate_masks=gate_masks, cuda_graph=on) for on in (None, False))
    assert captures == [BATCH, LAST_BATCH]
    torch.testing.assert_close(graphed, eager, atol=1e-5, rtol=0)


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["16-mixed", "bf16-mixed", "bf16-true"])
def test_a_graph_trains_as_eager_steps_do_in_half_precision(fit, captures, precision):
    graphed, eager = (fit("lstm", "cuda", {"precision": precision}, cuda_graph=on) for on in (None, False))
    assert captures == [BATCH, LAST_BATCH]
    torch.testing.assert_close(graphed, eager, atol=1e-3, rtol=1e-2)


@pytest.mark.gpu
def test_a_gpu_trains_with_the_masks_of_the_cpu(fit):
    torch.testing.assert_close(fit("dense", "cuda"), fit("dense", "cpu"), atol=1e-4, rtol=0)


@pytest.mark.gpu
def test_a_graphed_run_resumes_to_the_weights_of_an_unbroken_one(fit, captures, tmp_path):
    class Save(Callback):
        def on_train_epoch_end(self, trainer, module):
            trainer.save_checkpoint(tmp_path / f"{trainer.current_epoch}.ckpt")

    unbroken = fit("lstm", "cuda", {"callbacks": [Save()], "limit_val_batches": 0})
    module, data = WindowModule("lstm", **SMALL), WindowData(AR1(), count=5, batch_size=BATCH, cache_dir=tmp_path)
    quiet = {"logger": False, "enable_checkpointing": False, "limit_val_batches": 0}
    trainer = Trainer(accelerator="cuda", devices=1, max_epochs=2, gradient_clip_val=1.0, **quiet)
    trainer.fit(module, data, ckpt_path=tmp_path / "0.ckpt")
    assert captures == [BATCH, LAST_BATCH] * 2
    torch.testing.assert_close(module.network.state_dict(), unbroken, atol=1e-5, rtol=0)
