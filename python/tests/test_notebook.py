import html
import shutil

import nbformat
from nbclient import NotebookClient

# Stands in for Colab, whose upload puts the chosen files into the current folder.
COLAB = """
import shutil, sys, types
files = types.SimpleNamespace(upload=lambda: [shutil.copy("../handout.zip", ".")])
sys.modules["google.colab"] = types.SimpleNamespace(files=files)
"""


def run(notebook, folder):
    """Runs every cell in `folder`. Gives what each printed and drew, by its id."""
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return {
        cell.id: "".join(it.get("text") or it.data["text/html"] for it in cell.outputs)
        for cell in notebook.cells
        if cell.cell_type == "code"
    }


def test_a_chapters_notebook_runs_from_top_to_bottom(workbook):
    notebook = nbformat.read("notebooks/basics.ipynb", as_version=4)
    nbformat.validate(notebook)
    guard = next(cell for cell in notebook.cells if cell.id == "stub-1")
    guard.source = (
        "%%check basics/guard\n" + (workbook / "solutions/basics/02_guard.cu").read_text()
    )

    shown = run(notebook, workbook / "notebooks")
    assert "<svg viewBox" in html.unescape(shown["lesson-0"])
    assert "todo" in shown["stub-0"]
    assert "pass" in shown["stub-1"]
    assert "error[out-of-bounds]" in shown["program"]
    assert 'content="warpbook show"' in html.unescape(shown["program"])
    assert "1 of 2 stages pass" in shown["list"]


def test_on_colab_it_unpacks_the_workbook_that_is_uploaded(workbook, tmp_path):
    shutil.make_archive(tmp_path / "handout", "zip", tmp_path, workbook.name)
    (tmp_path / "content").mkdir()
    notebook = nbformat.read("notebooks/basics.ipynb", as_version=4)
    wanted = [cell for cell in notebook.cells if cell.id in ("setup", "stub-0")]
    notebook.cells = [nbformat.v4.new_code_cell(COLAB), *wanted]

    assert "todo" in run(notebook, tmp_path / "content")["stub-0"]
    written = tmp_path / "content" / workbook.name / "kernels/basics/01_elements.cu"
    assert written.read_text().startswith("// From a notebook's cell.")
