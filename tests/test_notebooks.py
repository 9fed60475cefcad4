from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
SMALL = "draws = 8; steps = 2; simulations = 4; trials = 1"
# notebook: (figures shown, words printed)
EXPECTED = {
    "damaged_record": (4, "Arias intensity"),
    "journal_example": (4, "truth in the 95% band"),
    "sea_waves": (2, "sea_waves.pt: CRPS"),
}


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_stored_clean_and_runs_at_a_small_size(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    (parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    parameters.source += f"\n{SMALL}"

    NotebookClient(notebook, timeout=600, startup_timeout=300).execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    figures, words = EXPECTED[path.stem]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == figures
    assert words in "".join(output.get("text", "") for output in outputs)
