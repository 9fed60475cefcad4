"""The public surface is what docs/api.md states, and what 0.1.0 showed stays where it was."""

import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

import lightning_app
from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.settings import Measuring
from lightning_app.glue.reconstruction import Keywords
from lightning_app.reading.options import Options

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
STATED = [name for cell in re.findall(r"^\| (`.*?`) \|", PAGE, re.MULTILINE) for name in re.findall(r"`([\w.]+)", cell)]
RELEASED = {
    "": "InputError Record psd epsd response_spectrum intensity_measures read reconstruct "
    "Result rotd generate load simulators",
    ".numerics.simulators": "Simulation Parameter SpectralProcess Sabetta2021 FiniteFault Jonswap "
    "CloughPenzien Kaimal KanaiTajimi NonSeparable PointSource Scenarios",
    ".numerics.simulators.broad": "Broad",
    ".numerics.bands": "band",
    ".numerics.patterns": "lose",
    ".numerics.spectra": "fourier_amplitude",
    ".networks.checkpoints": "load_imputer save_imputer",
    ".glue.training.window_module": "WindowModule train",
    ".glue.training.windows": "WindowData",
    ".glue.training.spectral_module": "SpectralModule",
    ".glue.training.spectral_data": "SpectralData",
    ".glue.training.metrics": "MeanError Coverage IntervalWidth CRPS WassersteinFourier",
    ".glue.checking": "check",
    ".glue.commands.demo": "accelerogram damaged comparison",
}


@pytest.mark.parametrize("name", STATED)
def test_every_stated_name_exists(name):
    owner, _, member = name.rpartition(".")
    if owner in ("Result", "Results"):
        kind = getattr(lightning_app, owner)
        assert member in {*dir(kind), *getattr(kind, "__dataclass_fields__", ())}
    else:
        assert resolve_name(f"lightning_app.{name}").__doc__


def test_every_name_at_the_top_is_stated():
    assert not [name for name in lightning_app.__all__ if f"`{name}" not in PAGE]


@pytest.mark.parametrize("module", RELEASED)
def test_the_released_names_are_in_their_homes(module):
    home = import_module(f"lightning_app{module}")
    assert all(getattr(home, name).__doc__ for name in RELEASED[module].split())


def test_the_typed_keywords_are_those_that_are_read():
    read = {field.name for kind in (Options, Drawing, Measuring) for field in fields(kind)}
    assert Keywords.__optional_keys__ ^ read == {"companions", "source", "more_measures", "measures", "progress"}
