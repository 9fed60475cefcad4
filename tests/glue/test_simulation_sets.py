import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from lightning_app.glue import simulation_sets
from lightning_app.glue.simulation_sets import simulations
from lightning_app.numerics.simulators import Sabetta2021, Simulation
from lightning_app.reading.simulations import load_folder, load_set
from lightning_app.records import InputError
from lightning_app.writing.simulations import save_set


class Noise:
    calls = 0
    gain = 1.0

    def simulate(self, rng):
        Noise.calls += 1
        return Simulation(self.gain * rng.normal(size=20), 0.1)


def test_a_record_depends_on_its_index_and_survives_the_cache(tmp_path):
    fresh, cached = simulations(Sabetta2021(), 2, 5, None)[1], simulations(Sabetta2021(), 3, 5, tmp_path)[1]
    assert np.array_equal(fresh.values, cached.values)
    assert np.array_equal(fresh.spectrum.density, cached.spectrum.density)
    assert (fresh.dt_s, fresh.parameters) == (cached.dt_s, cached.parameters)


def test_callers_at_once_simulate_the_set_once(tmp_path, monkeypatch):
    monkeypatch.setattr(Noise, "calls", 0)
    with ThreadPoolExecutor(4) as pool:
        sets = list(pool.map(lambda _: simulations(Noise(), 200, 0, tmp_path), range(4)))
    assert Noise.calls == 200 + 4  # and one record each for the key
    assert all(np.array_equal(one[-1].values, sets[0][-1].values) for one in sets)


def test_a_change_of_seed_or_of_code_is_not_served_from_the_cache(tmp_path, monkeypatch):
    first = simulations(Noise(), 2, 0, tmp_path)[1].values
    assert not np.array_equal(simulations(Noise(), 2, 1, tmp_path)[1].values, first)
    monkeypatch.setattr(Noise, "gain", 2.0)
    assert np.array_equal(simulations(Noise(), 2, 0, tmp_path)[1].values, 2 * first)


class Mixture:
    def __init__(self, *parts, table=0):
        self.parts, self.table = parts, table

    def simulate(self, rng):
        return self.parts[0].simulate(rng)


def test_the_signature_sees_changes_that_leave_the_first_record_as_it_was():
    loud, table = Noise(), np.zeros(5000)
    loud.gain, table[2500] = 2.0, 1
    mixtures = [Mixture(Noise(), Noise()), Mixture(Noise(), Noise()), Mixture(Noise(), loud)]
    mixtures += [Mixture(Noise(), table=table), Mixture(Noise(), table=0 * table)]
    first, same, *others = (simulation_sets.signature(mixture, 0) for mixture in mixtures)
    assert first == same
    assert len({first, *others}) == 4


@pytest.mark.parametrize("declared", [True, False])
def test_an_edit_that_changes_no_record_keeps_the_signature_if_a_version_is_declared(tmp_path, monkeypatch, declared):
    module, source = sys.modules[Sabetta2021.__module__], tmp_path / "edited.py"
    if not declared:
        monkeypatch.delattr(module, "SIMULATOR_VERSION")
    before = simulation_sets.signature(Sabetta2021(), 0)
    source.write_text("# a comment")
    monkeypatch.setattr(module, "__file__", str(source))
    assert (simulation_sets.signature(Sabetta2021(), 0) == before) == declared
    monkeypatch.setattr(module, "SIMULATOR_VERSION", 2, raising=False)
    assert simulation_sets.signature(Sabetta2021(), 0) != before


def test_a_simulator_that_gives_nan_is_named(monkeypatch):
    monkeypatch.setattr(Noise, "gain", np.nan)
    with pytest.raises(InputError, match="Noise must give"):
        simulations(Noise(), 2, 0, None)


def test_newer_and_damaged_sets_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "set.npz"
    with monkeypatch.context() as patch:
        patch.setattr("lightning_app.writing.simulations.FORMAT_VERSION", 99)
        save_set(simulations(Noise(), 2, 0, None), path)
    with pytest.raises(InputError, match="newer gapspec"):
        load_set(path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="damaged"):
        load_set(path)


def test_a_users_folder_is_read_in_order_and_must_be_complete(tmp_path):
    with pytest.raises(InputError, match="no records"):
        load_folder(tmp_path)
    values = np.random.default_rng(0).normal(size=(2, 100))
    np.save(tmp_path / "b.npy", values[1])
    np.savetxt(tmp_path / "a.txt", values[0])
    (tmp_path / ".DS_Store").write_bytes(b"\0\1")
    members = load_folder(tmp_path, dt_s=0.1)
    assert np.array([one.values for one in members]) == pytest.approx(values)
    assert members[0].dt_s == 0.1
    np.save(tmp_path / "c.npy", np.r_[values[0], np.nan, 1])
    with pytest.raises(InputError, match=r"c\.npy has 1 missing"):
        load_folder(tmp_path, dt_s=0.1)
    np.save(tmp_path / "c.npy", np.zeros(100))
    with pytest.raises(InputError, match=r"c\.npy: .* is constant"):
        load_folder(tmp_path, dt_s=0.1)
