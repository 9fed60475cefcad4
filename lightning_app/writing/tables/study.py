"""A study's scores as CSV, and as the journal paper's Table 1."""

from pathlib import Path

import pandas as pd

from lightning_app.writing.atomic import written_whole
from lightning_app.writing.tables.cells import write_csv

PAPER_SCORES = {"e": "e", "p95_time": "P95 time", "w_f_hz": "W_f (Hz)", "delta95": "δ95", "p95_frequency": "P95 PSD"}
OTHER_SCORES = {
    "e_lost": "e, lost samples",
    "crps": "CRPS",
    "psd_crps_db": "PSD CRPS (dB)",
    "epsd_error": "EPSD error",
    "energy_ratio": "Energy / true",
    "peak_ratio": "Largest peak / true",
}


def write_tables(out: Path, scores: pd.DataFrame) -> None:
    """Write scores.csv, with a row per cell, and table1.md."""
    with written_whole(out / "scores.csv") as draft:
        write_csv(draft, list(scores), scores.astype(object).where(scores.notna(), "").itertuples(index=False))
    parts = []
    for pattern, cells in scores.groupby("pattern", sort=False):
        for title, names in [("The paper's scores", PAPER_SCORES), ("Further scores", OTHER_SCORES)]:
            parts += [f"## {title}, pattern: {pattern}", _by_share(cells, names)]
        parts += [f"## Means over all shares, pattern: {pattern}", summary(cells)]
    with written_whole(out / "table1.md") as draft:
        draft.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def summary(scores: pd.DataFrame) -> str:
    """A row for each architecture or method, averaged over all its cells."""
    names = PAPER_SCORES | OTHER_SCORES
    means = scores.reindex(columns=["family", *names]).groupby("family", sort=False).mean()
    return _markdown(["Model", *names.values()], [[name, *map(_number, row)] for name, row in means.iterrows()])


def _by_share(scores: pd.DataFrame, names: dict[str, str]) -> str:
    """Shares and scores down, models across; means over records and repeats."""
    models = list(scores["model"].unique())
    rows = []
    for share, cells in scores.groupby("missing"):
        means = cells.reindex(columns=["model", *names]).groupby("model").mean().reindex(models)
        rows += [[f"{100 * share:g}%", label, *map(_number, means[name])] for name, label in names.items()]
    return _markdown(["Missing", "Score", *models], rows)


def _number(value: float) -> str:
    return "" if pd.isna(value) else f"{value:.3f}"


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    escaped = [[cell.replace("|", r"\|").replace("<", "&lt;") for cell in row] for row in [header, *rows]]
    escaped.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)
