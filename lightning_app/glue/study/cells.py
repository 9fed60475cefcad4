"""A cell is one model on one case. Each is a file of its own, so a study resumes and shards with no coordination."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.study.plan import Case, Model, Study
from lightning_app.networks.checkpoints import load_imputer
from lightning_app.numerics.bands import band
from lightning_app.numerics.baselines import FILLS, zero_fill
from lightning_app.numerics.evolutionary import EvolutionarySpectrum
from lightning_app.numerics.record import Floats, Record
from lightning_app.numerics.response import response_spectrum
from lightning_app.numerics.simulators import represent
from lightning_app.numerics.spectra import chunks, psd
from lightning_app.numerics.wavelets import epsd

MOTION_PERIODS_S = np.geomspace(0.05, 5, 40)
MOTIONS = 30


def run(study: Study, models: Sequence[Model]) -> None:
    """Compute those cells of `models` that are not on disk."""
    pending = [(model, [case for case in study.cases if not study.cell_path(model, case).exists()]) for model in models]
    total = len(models) * len(study.cases)
    with tqdm(total=total, initial=total - sum(len(cases) for _, cases in pending), unit="cell", disable=None) as bar:
        for model, cases in pending:
            if not cases:
                continue
            bar.set_description(model.label)
            complete = _method(study, model)
            for case in cases:
                cell = _cell(study, case, complete(case.damaged))
                with written_whole(study.cell_path(model, case)) as draft:
                    np.savez(draft, **cell)
                bar.update()
            bar.write(f"finished {model.label}")


def scores_of(study: Study, models: Sequence[Model]) -> list[dict[str, Any]]:
    """A row for each finished cell of `models`."""
    rows = []
    for model in models:
        for case in study.cases:
            if (path := study.cell_path(model, case)).exists():
                with np.load(path) as cell:
                    scores = json.loads(str(cell["scores"]))
                where = {"record": case.name, "pattern": case.pattern, "missing": case.missing, "repeat": case.repeat}
                rows.append({"family": model.family, "model": model.label, **where, **scores, "key": model.key})
    return rows


def _method(study: Study, model: Model) -> Callable[[Record], Floats]:
    if model.settings:
        from lightning_app.glue.study.training import trained  # Lightning takes seconds to import

        imputer = trained(study, model)
    elif model.family in FILLS:
        return lambda record: FILLS[model.family](record)[None]
    else:
        imputer = load_imputer(model.family)
    return lambda record: imputer.impute(record, range(study.draws), study.seed)


def _cell(study: Study, case: Case, ensemble: Floats) -> dict[str, Any]:
    """The scores, and the curves that the figures need."""
    from lightning_app.glue.training.metrics import ScoreCard  # imports torch, which a finished study does not need

    truth, dt_s = case.truth, case.damaged.dt_s
    card = ScoreCard()
    card.update(ensemble, truth, case.damaged.lost, dt_s)
    # A single fill has no interval.
    scores = {k: v for k, v in card.compute().items() if len(ensemble) > 1 or "95" not in k}

    frequency_hz, density = psd(np.vstack([truth, zero_fill(case.damaged), ensemble]), dt_s)
    at = np.abs(frequency_hz - study.density_hz).argmin()
    low, _, high = band(density[2:])
    cell = {
        "frequency_hz": frequency_hz,
        "psd": np.array([density[0], density[1], low, density[2:].mean(axis=0), high]),
        "at_hz": frequency_hz[at],
        "psd_at": density[:, at],
    }

    true = epsd(truth, dt_s)
    mean = np.zeros_like(true.density)
    for part in chunks(ensemble, 50_000):
        mean += epsd(part, dt_s).density.sum(axis=0) / len(ensemble)
    misplaced, energy = np.trapezoid([np.abs(mean - true.density), true.density], true.frequency_hz, axis=1).sum(axis=1)
    scores["epsd_error"] = misplaced / energy
    scores["energy_ratio"] = ensemble.var(axis=1).mean() / truth.var()
    scores["peak_ratio"] = np.abs(ensemble).max() / np.abs(truth).max()
    if study.evolutionary:
        # The plain method, as in the papers, without the correction that `gapspec generate` adds.
        rngs = [np.random.default_rng([study.seed, index]) for index in range(MOTIONS)]
        motions = represent(EvolutionarySpectrum(true.frequency_hz, true.time_s, mean), truth.size, dt_s, rngs)
        cell["epsd"] = mean.astype(np.float32)
        cell["motion_psa"] = response_spectrum(motions, dt_s, MOTION_PERIODS_S)
    return cell | {"scores": json.dumps(scores, default=float)}
