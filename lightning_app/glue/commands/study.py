"""`gapspec study`: compare models over a grid of windows and damage."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from lightning_app.analysis.validation.study import Model
from lightning_app.glue.batch.workers import Workers
from lightning_app.glue.commands.options import add_worker_options
from lightning_app.glue.settings_files import CONFIG_DIR, as_setting, built, configurable, resolved
from lightning_app.glue.study import cells
from lightning_app.glue.study.plan import Study
from lightning_app.records import InputError, spelled
from lightning_app.writing.figures.study import StudyFigures, clear_figures
from lightning_app.writing.tables.study import summary, write_tables

_REPORT = ("scores.csv", "table1.md", "figures")


@spelled(as_setting)
def main(command: str, arguments: Sequence[str]) -> int:
    parser = configurable(command, "Train and score a grid of models on complete records. A rerun does what is left.")
    parser.add_class_arguments(Study, skip={"records"})
    parser.add_argument("--records", type=Path, nargs="+", default=[], metavar="FILE", help="complete records")
    parser.add_argument("--shards", type=int, default=1, help="split the models into this many parts")
    parser.add_argument("--shard", type=int, default=0, help="the part to compute, counted from 0")
    parser.add_argument("--report", action="store_true", help="compute nothing; report the cells that are finished")
    parser.add_argument("--wandb", action="store_true", help="log this shard's scores to Weights & Biases")
    add_worker_options(parser)
    options = built(parser, resolved(arguments, CONFIG_DIR / "study"))
    shard, shards, report, wandb = (options.pop(name) for name in ("shard", "shards", "report", "wandb"))
    workers = Workers(options.pop("jobs"), options.pop("scheduler"))
    if not 0 <= shard < shards:
        raise InputError(f"--shard counts from 0 and must be below --shards, not {shard} of {shards}")

    study = Study(**options)
    if not (study.out / "cells").is_dir() and any((study.out / name).exists() for name in _REPORT):
        raise InputError(f"{study.out} is in use for other things; name a new folder with --out")
    mine = study.models[shard::shards]
    if not report:
        cells.run(study, mine, workers)
    if wandb:
        _log(study, mine)
    scores = pd.DataFrame(cells.scores_of(study, study.models))
    total = len(study.models) * len(study.cases)
    print(f"{len(scores)} of {total} cells are finished.")
    # A shard leaves the report to whichever finishes last, so that a partial one never replaces a whole one.
    if len(scores) == total or (report and len(scores)):
        write_tables(study.out, scores)
        clear_figures(study.out)
        for pattern in scores["pattern"].unique():
            StudyFigures(pattern, scores, study.models, study.cases, partial(cells.read_cell, study)).save(study.out)
        print(f"\n{summary(scores)}\n\ntable1.md, scores.csv and the figures are in {study.out}")
    return 0


def _log(study: Study, models: Sequence[Model]) -> None:
    """One run for each model: its settings, its mean scores and its cells."""
    import wandb

    for model in models:
        if rows := cells.scores_of(study, [model]):
            scores = pd.DataFrame(rows)
            config = {"family": model.family, "draws": study.draws, **model.settings}
            with wandb.init(project="gapspec", name=model.label, job_type="study", config=config, dir=study.out) as run:
                means = scores.drop(columns=["missing", "repeat"]).mean(numeric_only=True)
                run.log({**means.to_dict(), "cells": wandb.Table(dataframe=scores)})
