"""Every code block of the manual and the README runs, and so does the notebook."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.corpus import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks(page, workspace):
    """`sh` blocks set up an environment, so `.ci/run` runs those."""
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        assert language in ("python", "bash", "sh", "text", "json", "latex")
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language == "bash":
            subprocess.run(["bash", "-ec", code], check=True)


def test_the_notebook(workspace):
    import nbclient
    import nbformat

    notebook = nbformat.read(workspace / "examples" / "tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(workspace / "examples"))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/svg+xml" in output.get("data", {}) for output in outputs) >= 3
    assert any("0.4525" in output.get("data", {}).get("text/html", "") for output in outputs)
