"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.samples import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in pages for block in pattern.findall(page.read_text(encoding="utf-8"))]


ALONE = [page for page in PAGES if page.name != "projects.md"]  # That one is run step by step.


@pytest.mark.parametrize(
    "code", blocks("python", ALONE), ids=lambda code: code.split("\n\n")[1][:30]
)
def test_python_examples(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {"__name__": "example"})


@pytest.mark.parametrize(
    "command", re.findall(r"^cf-lab (?!serve)(.*)", "".join(blocks("sh")), re.MULTILINE)
)
def test_command_line_examples(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ratings.csv").write_text(blocks("csv")[0])
    Path("pairs.csv").write_text("user,item\nu2,Heat\n")
    done = run(*shlex.split(command))
    assert done.exit_code == 0
    assert len(done.stdout.splitlines()) > 1 or "Wrote" in done.stderr


def test_each_step_of_the_notebook_shows_a_picture():
    notebook = NotebookClient(nbformat.read(ROOT / "docs/example.ipynb", 4)).execute()
    shown = [cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"]
    assert ["application/vnd.plotly.v1+json" in forms for forms in shown] == [True] * 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, heading in re.findall(
        r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        assert (page.parent / target).exists()
        if heading:
            assert (
                f"# {heading.replace('-', ' ')}\n"
                in (page.parent / target).read_text(encoding="utf-8").lower()
            )
