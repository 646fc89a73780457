"""The example notebook runs, and says what its text promises."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient


def test_the_example_notebook(tmp_path):
    notebook = nbformat.read(Path(__file__).resolve().parents[2] / "docs/example.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell('assert {10, 20, 30} <= set(findings.labels["id"][:5])'))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
    assert any("<iframe" in data.get("text/html", "") for data in shown)
    assert any("<table" in data.get("text/html", "") for data in shown)
