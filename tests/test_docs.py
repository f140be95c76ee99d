"""Every example in the README, the manual and the notebooks runs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import spatialsdr
from spatialsdr.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "data/README.md"])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    return [
        line
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if line.startswith("spatialsdr ")
    ]


@pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.filterwarnings("ignore::spatialsdr.DataWarning")
def test_the_example_on_real_censuses(scbi, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for path in scbi.iterdir():
        (tmp_path / path.name).symlink_to(path)
    exec(*blocks(ROOT / "docs/outcomes.md", "py"), {})
    assert "given dbh" in capsys.readouterr().out and (tmp_path / "ash.html").exists()


@pytest.mark.skipif(not shutil.which("Rscript"), reason="Rscript is not on the PATH")
def test_the_example_in_r(tmp_path):
    if subprocess.run(["Rscript", "-e", "library(reticulate); library(spatstat.data)"]).returncode:
        pytest.skip("R lacks reticulate or spatstat.data")
    (tmp_path / "example.R").write_text(*blocks(ROOT / "docs/r.md", "r"))
    settings = os.environ | {"RETICULATE_PYTHON": sys.executable}
    printed = subprocess.check_output(["Rscript", "example.R"], cwd=tmp_path, env=settings)
    assert printed.startswith(b"Yes (p = ") and (tmp_path / "effects.csv").exists()


@pytest.mark.parametrize("command", [line for page in PAGES for line in commands(page)])
def test_shell_examples(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").symlink_to(ROOT / "data")
    words = []
    for word in shlex.split(command)[1:]:
        words += map(str, sorted(Path().glob(word))) if "*" in word else [word]
    assert main(words) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!https?:)([^)#]+)[^)]*\)",
        re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S),
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: spatialsdr\.(\w+)$", (ROOT / "docs/reference.md").read_text(), re.M)
    assert sorted(listed) == sorted(spatialsdr.__all__)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_notebooks_run_and_keep_their_outputs(path, tmp_path, request):
    if "SPATIALSDR_BCI" in path.read_text(encoding="utf-8"):
        request.getfixturevalue("bci")
    notebook = nbformat.read(path, 4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
