"""The notebook, and the Python of the manual."""

import re

import pytest


def test_the_notebook_runs_and_shows_its_results(examples, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("triton")
    notebook = nbformat.read(examples.parent / "docs" / "python.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    pages = [own.get("data", {}).get("text/html", "") for cell in notebook.cells for own in cell.get("outputs", ())]
    assert sum(page.startswith("<iframe") for page in pages) >= 2
    assert any("Uncoalesced" in page or "uncoalesced" in page for page in pages)
    # A warp's 32 floats are in 32 sectors at first, and then in 4.
    assert any(f">{512 * 2048}" in page and f">{512 * 2048 // 8}" in page for page in pages)


@pytest.mark.parametrize("name", ["python.md", "triton.md"])
def test_the_manuals_code_runs_and_meets_its_own_assertions(examples, script, name):
    pytest.importorskip("triton")
    blocks = re.findall(r"```python\n(.*?)```", (examples.parent / "docs" / name).read_text(), re.DOTALL)
    assert any("assert " in block for block in blocks)
    script("\n".join(blocks), "--functional")
