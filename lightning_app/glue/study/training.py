"""The networks of a study: trained once, and kept."""

import logging
import warnings
from typing import Any

from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException

from lightning_app.analysis.validation.study import Model
from lightning_app.glue.study.plan import Study
from lightning_app.glue.training.window_module import WindowModule, train
from lightning_app.glue.training.windows import WindowData
from lightning_app.networks.checkpoints import load_imputer, save_imputer
from lightning_app.networks.imputer import Imputer
from lightning_app.records import InputError
from lightning_app.writing.atomic import written_whole


def trained(study: Study, model: Model) -> Imputer:
    """The model's network, on the device that it trains on."""
    path = study.out / "weights" / f"{model.key}.pt"
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)  # or each network brings its own banner
    seed_everything(study.seed, verbose=False)
    # Shards are independent, so Lightning must not join the tasks of a SLURM job into one training run.
    trainer: dict[str, Any] = {"devices": 1, "logger": False, "plugins": LightningEnvironment(), **study.trainer}
    source: dict[str, Any] = {"seed": study.seed, "cache_dir": study.out / "simulations", **study.data}
    try:
        module = WindowModule(**model.settings)
        data = WindowData(study.simulator, **source)
        device = Trainer(**trainer).strategy.root_device
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise InputError(f"cannot build {model.label}: {error}") from None
    if not path.exists():
        step_s = data.split("train")[0].dt_s
        for case in study.cases:
            if abs(case.damaged.dt_s / step_s - 1) > 1e-4:
                raise InputError(
                    f"{case.name} has a step of {case.damaged.dt_s:g} s and the simulations {step_s:g} s; "
                    f"add --dt_s {step_s:g} to resample it"
                )
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                network = train(module, data, **trainer)
        except SIGTERMException:
            raise SystemExit(143) from None  # Lightning's own status is 0, which a scheduler takes for success
        with written_whole(path) as draft:
            save_imputer(network, draft)
    return load_imputer(path, type(module.network)).to(device)
