import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from lightning_app.networks import checkpoints
from lightning_app.networks.checkpoints import STAMP, identity, load_imputer, save_imputer
from lightning_app.networks.papers import NETWORKS, Dense
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Record


@pytest.fixture
def saved(tmp_path):
    save_imputer(Dense(4, 2, hidden=8, dt_s=0.01), tmp_path / "weights.pt")
    return tmp_path / "weights.pt"


def test_saved_weights_give_the_same_draws_and_the_same_hash_under_any_name(saved):
    network, copy = load_imputer(saved), saved.with_name("copy.pt")
    save_imputer(network, copy)
    record = Record(np.r_[np.sin(np.arange(30.0)), np.nan], 0.01)
    assert (load_imputer(copy).impute(record, range(3), 0) == network.impute(record, range(3), 0)).all()
    assert identity(copy) == identity(saved).replace("weights", "copy")
    network.head.bias.data += 1
    save_imputer(network, copy)
    assert identity(copy) != identity(saved).replace("weights", "copy")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "newer"),
        ({"kind": "os.system"}, "own kind"),
        ({"arguments": {"window": 5, "horizon": 2}}, "do not fit"),
        ({"arguments": {"depth": 5}}, "another version"),
    ],
)
def test_a_checkpoint_that_this_version_cannot_rebuild_is_refused(saved, change, message):
    stored = torch.load(saved)
    stored[STAMP] |= change
    torch.save(stored, saved)
    with pytest.raises(InputError, match=message):
        load_imputer(saved)


def test_cut_foreign_and_missing_files_are_refused(saved):
    for write in (
        lambda: saved.write_bytes(saved.read_bytes()[:1000]),
        lambda: saved.write_text("1,2,3"),
        lambda: torch.save(torch.zeros(3), saved),
        lambda: torch.save({STAMP: {"format_version": 1}, "object": Path("not a plain value")}, saved),
    ):
        write()
        with pytest.raises(InputError, match="not a checkpoint"):
            load_imputer(saved)
    with pytest.raises(InputError, match="give one of default, lstm"):
        load_imputer("lsmt")


def test_identity_needs_no_torch_and_loading_no_lightning():
    code = """
import sys
from lightning_app.networks.checkpoints import identity, load_imputer
identity("lstm")
assert "torch" not in sys.modules
load_imputer("lstm")
assert "pytorch_lightning" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_papers_weights_are_under_10_mb_together():
    assert sum(checkpoints.locate(name).stat().st_size for name in NETWORKS) < 10e6


@pytest.mark.parametrize("name", NETWORKS)
def test_shipped_networks_have_the_papers_size_and_beat_zero_fill_on_a_new_simulation(name):
    from lightning_app.numerics.simulators import Sabetta2021

    network, rng = load_imputer(name), np.random.default_rng(12345)
    assert (network.kind, network.arguments["layers"], network.hidden) == (name, 4, 128)
    truth = Sabetta2021(dt_s=0.02, scatter=False).simulate(rng).values[:700]
    lost = rng.random(truth.size) < 0.3
    mean = network.impute(Record(np.where(lost, np.nan, truth), 0.02), range(8), 0).mean(axis=0)
    assert np.abs(mean - truth)[lost].mean() < 0.9 * np.abs(truth[lost]).mean()
