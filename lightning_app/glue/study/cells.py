"""A cell is one model on one case. Each is a file of its own, so a study resumes and shards with no coordination."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from lightning_app.analysis import Drawing
from lightning_app.analysis.validation.study import Case, Model, cell_of
from lightning_app.analysis.validation.trials import Trial, run_trials
from lightning_app.glue.batch.workers import Workers, reason
from lightning_app.glue.study.plan import Study
from lightning_app.numerics.scoring.simple_fills import FILLS
from lightning_app.records import InputError, Progress, Recording, silent
from lightning_app.writing.atomic import written_whole


def run(study: Study, models: Sequence[Model], workers: Workers) -> None:
    """Compute those cells of `models` that are not on disk. A task is one model, so that it is trained once."""
    pending = {
        model.key: [case for case in study.cases if not study.cell_path(model, case).exists()] for model in models
    }
    tasks = [(study, model, pending[model.key]) for model in models if pending[model.key]]
    total = len(models) * len(study.cases)
    done = total - sum(map(len, pending.values()))
    trains_one = sum(bool(model.settings) for model in study.models) == 1
    with workers, tqdm(total=total, initial=done, unit="cell", disable=None) as bar:
        for index, error in workers.run(_compute, tasks, threaded=trains_one, progress=bar.update):
            _, model, cases = tasks[index]
            if error:
                raise InputError(f"{model.label}: {reason(error)}") from error
            done += len(cases)
            bar.update(done - bar.n)
            bar.write(f"finished {model.label}")


def _compute(study: Study, model: Model, cases: Sequence[Case], progress: Progress = silent) -> None:
    from lightning_app.glue.training.metrics import mean_scores  # torch takes seconds to import

    for case, trial in zip(cases, _trials(study, model, cases), strict=True):
        cell = cell_of(trial, study.density_hz, study.evolutionary, study.seed)
        has_band = len(trial.ensemble) > 1
        scores = {name: value for name, value in mean_scores([trial]).items() if has_band or "95" not in name}
        cell["scores"] = json.dumps(scores | cell["scores"], default=float)
        with written_whole(study.cell_path(model, case)) as draft:
            np.savez(draft, **cell)
        progress(1)


def scores_of(study: Study, models: Sequence[Model]) -> list[dict[str, Any]]:
    """A row for each finished cell of `models`."""
    rows = []
    for model in models:
        for case in study.cases:
            if cell := read_cell(study, model, case):
                where = {"record": case.name, "pattern": case.pattern, "missing": case.missing, "repeat": case.repeat}
                rows.append({"family": model.family, "model": model.label, **where, **cell["scores"], "key": model.key})
    return rows


def read_cell(study: Study, model: Model, case: Case) -> dict[str, Any] | None:
    """None if it is not finished."""
    if not (path := study.cell_path(model, case)).exists():
        return None
    with np.load(path) as cell:
        return {**cell, "scores": json.loads(str(cell["scores"]))}


def _trials(study: Study, model: Model, cases: Sequence[Case]) -> Iterator[Trial]:
    if model.family in FILLS:
        return (Trial.of_fill(case.truth, case.damaged, FILLS[model.family]) for case in cases)
    if model.settings:
        from lightning_app.glue.study.training import trained  # Lightning takes seconds to import

        drawing = Drawing(trained(study, model), study.draws, study.seed)
    else:
        drawing = Drawing(model.family, study.draws, study.seed)
    return (run_trials(Recording((case.truth,)), {case.truth: case.damaged}, drawing)[0] for case in cases)
