import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.signal import lfilter

from lightning_app.networks import checkpoints
from lightning_app.networks.checkpoints import STAMP, identity, load_imputer, save_imputer
from lightning_app.networks.papers.architectures import NETWORKS, Dense
from lightning_app.numerics.scoring.scores import covered, error
from lightning_app.numerics.scoring.simple_fills import linear_fill
from lightning_app.records import InputError, Record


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
        ({"format_version": 99}, "newer"),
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


def test_an_own_class_is_never_taken_for_a_supplied_one_and_loads_once_it_is_named(saved):
    own = type("Dense", (Dense,), {"__module__": "mine"})
    with pytest.raises(InputError, match="of kind dense, not mine"):
        load_imputer(saved, own)
    save_imputer(own(4, 2, hidden=8, dt_s=0.01), saved)
    with pytest.raises(InputError, match=r"own kind, mine\.Dense; name its class with network_class="):
        load_imputer(saved)
    for wrong, message in [(Dense, "not dense"), ("absent.Dense", "cannot import"), ("os.getcwd", "not a subclass")]:
        with pytest.raises(InputError, match=message):
            load_imputer(saved, wrong)
    assert type(load_imputer(saved, own)) is own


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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("name", NETWORKS)
def test_shipped_networks_have_the_papers_size_and_honest_bands_on_a_process_that_they_never_saw(name):
    network, rng = load_imputer(name), np.random.default_rng(12345)
    assert (network.kind, network.arguments["layers"], network.hidden) == (name, 4, 128)
    assert network.card["scenario"]["simulator"] == "Recorded"
    assert 0.92 < network.card["measured"]["cover"] < 0.98
    truth, lost = lfilter([1], [1, -1.2, 0.6], rng.normal(size=600)), rng.random(600) < 0.3
    record = Record(np.where(lost, np.nan, truth), 0.02)
    fills = network.impute(record, range(40), 0)[:, lost]
    assert 0.9 < covered(fills, truth[lost]).mean() < 0.99
    assert error(fills, truth[lost]).mean() < np.abs(linear_fill(record) - truth)[lost].mean()
