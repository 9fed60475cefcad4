"""Every command and Python block of the manual runs, cut short, and every link leads somewhere."""

import re
import shlex
import sys
from functools import partial
from pathlib import Path

import numpy as np
import obspy
import pytest
from obspy.core.inventory import Channel, InstrumentSensitivity, Inventory, Network, Response, Station

import lightning_app
from lightning_app.glue.commands import main
from lightning_app.records import Caution, Fault, Limit
from lightning_app.writing.tables import flatfile
from tests.made_up import small_earthquake

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"```(python|sh)\n(.*?)```", re.DOTALL)

SCORING = "--scoring.records 1 --scoring.draws 3 --scoring.figures false"
TRAINING = f"{SCORING} --trainer.max_epochs 1 --trainer.limit_train_batches 1 --trainer.limit_val_batches 1"
SHORT = {
    "demo": "--draws 4",
    "reconstruct": "--draws 4 --no-figures --periods 0.5 --jobs 1",
    "check": "--draws 40 --trials 1",
    "generate": "--draws 2",
    "simulate": "--count 12",
    "fit": TRAINING,
    "test": f"{SCORING} --trainer.limit_test_batches 1",
    "predict": "--prediction.draws 3 --prediction.figures false",
    "study": "--draws 3 --missing [0.3] --duration_s 4 --data '{count: 4}' --trainer '{max_steps: 1}' --jobs 1",
}
SHORT_DATA = {"default": "--data.held_out_count 1 --data.batch_size 1", "dense": "--data.count 12"}


def write_samples():
    """The files that the pages name."""
    values = small_earthquake()[400:2000:2]
    rows = np.column_stack([np.arange(values.size) * 0.02, 0.1 * values])
    save = partial(np.savetxt, delimiter=",", header="time (s),acceleration (g)", comments="")
    save("complete.csv", rows)
    save("damaged.csv", np.delete(rows, np.s_[380:400], axis=0))
    Path("my_records").mkdir()
    for seed in range(4):
        np.savetxt(f"my_records/{seed}.txt", small_earthquake(seed)[800:1600])

    Path("download").mkdir()
    response = Response(instrument_sensitivity=InstrumentSensitivity(1e5, 1, "M/S**2", "COUNTS"))
    codes = ["HNE", "HNN", "HNZ"]
    station = Station("ST", 0, 0, 0, [Channel(code, "", 0, 0, 0, 0, response=response) for code in codes])
    Inventory([Network("XX", [station])]).write("download/station.xml", "STATIONXML")
    for seed, code in enumerate(codes):
        counts = np.round(1e5 * small_earthquake(seed)[400:2000:2]).astype("int32")
        trace = obspy.Trace(counts, {"network": "XX", "station": "ST", "channel": code, "delta": 0.02})
        start = trace.stats.starttime
        obspy.Stream([trace.slice(start, start + 7), trace.slice(start + 7.3)]).write(f"download/{code}.mseed", "MSEED")


def run_commands(code):
    for line in code.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if line.startswith("python3 -m venv"):  # setting up, which .ci/run does by these very words
            arguments = shlex.split(line.partition(".venv/bin/gapspec")[2])
        else:
            assert program == "gapspec"
        if arguments:
            short = shlex.split(SHORT.get(arguments[0], ""))
            if arguments[0] == "fit":
                short += SHORT_DATA["default" if "default" in arguments else "dense"].split()
            assert main([*arguments, *short]) == 0, line


def run_page(name, monkeypatch):
    """The names that the page's Python leaves."""
    train, reconstruct = lightning_app.train, lightning_app.reconstruct

    def train_briefly(module, data, **_):
        data.count = 12
        return train(module, data, max_steps=1)

    monkeypatch.setattr(lightning_app, "train", train_briefly)
    monkeypatch.setattr(lightning_app, "reconstruct", partial(reconstruct, draws=5, periods_s=[0.5]))
    write_samples()
    names = {}
    for language, code in BLOCK.findall(PAGES[name].read_text(encoding="utf-8")):
        if language == "sh":
            run_commands(code)
        elif file := re.match(r"# (\w+)\.py\n", code):
            Path(f"{file[1]}.py").write_text(code)
            monkeypatch.delitem(sys.modules, file[1], raising=False)
            monkeypatch.syspath_prepend(Path.cwd())
        else:
            exec(code, names)
    return names


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, path in PAGES.items() if BLOCK.search(path.read_text("utf-8")) and name != "tutorial.md"]
)
def test_a_pages_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(name, monkeypatch)


@pytest.mark.slow
def test_the_tutorial_runs_and_gives_the_figures_that_it_states(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("tutorial.md", monkeypatch)
    drift, result = names["drift"], lightning_app.load("results/station/EW")
    truth = names["peak_drift_mm"](result.acceleration(names["complete"].values))
    assert f"gives {truth:.3f} mm and zero fill {drift.zero_fill:.3f} mm" in PAGES["tutorial.md"].read_text("utf-8")
    assert drift.draws.shape == (4,) and 0.1 < drift.band.low < drift.band.high < 1


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(name):
    page = PAGES[name]
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], anchor


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("verdict.md", [*Fault, *Limit, *Caution]),
        ("flatfile.md", [column.removeprefix("vertical_") for column in flatfile.FACTS]),
    ],
)
def test_every_flag_and_column_is_explained(name, words):
    text = PAGES[name].read_text(encoding="utf-8")
    assert [word for word in words if f"`{word}`" not in text] == []
