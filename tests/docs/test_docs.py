"""The manual's commands and Python examples run, and its links resolve."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support.cli_runner import run_cli
from workbench.formats.samples import load_sample
from workbench.formats.writers import write_table
from workbench.table.column import Table

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK_PATTERN = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def extract_prose(page):
    return CODE_BLOCK_PATTERN.sub("", page.read_text(encoding="utf-8"))


def extract_anchors(page):
    headings = re.findall(r"^#+ (.*)", extract_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def extract_commands(block):
    """Yield the arguments of each `workbench` or `./run` command in `block`, except setup and test."""
    for line in block.replace("\\\n", " ").splitlines():
        if re.match(r"(workbench|\./run) (?!test\b|setup\b)[a-z-]+( |$)", line):
            yield shlex.split(line, comments=True)[1:]


def extract_examples(page):
    """Yield the examples of `page` in order: Python as text, and commands as argument lists."""
    for language, block in CODE_BLOCK_PATTERN.findall(page.read_text(encoding="utf-8")):
        yield from [block] if language == "python" else extract_commands(block)


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """Return a directory with the input files that the examples name."""
    directory = tmp_path_factory.mktemp("manual")
    loans = load_sample("credit-g").source.table
    write_table(directory / "loans.csv", loans, np.arange(200))
    write_table(directory / "applications.xlsx", Table(loans.columns[:-1]), np.arange(5))
    (directory / "costs.csv").write_text("actual,good,bad\ngood,0,1\nbad,5,0\n")
    (directory / "flows.csv").write_text(
        "actual,accept,refer,reject\ngood,0.2 * credit_amount,0.2 * credit_amount - 50,0\n"
        "bad,-0.6 * credit_amount,-50,0\n"
    )
    assert run_cli("learn", directory / "loans.csv", "--save", directory / "loans.workbench").status == 0
    shutil.copy(directory / "loans.workbench", directory / "credit.workbench")
    return directory


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(extract_examples(page))], ids=lambda page: page.name
)
def test_examples_run(page, example_directory, tmp_path, monkeypatch, qapp):
    monkeypatch.chdir(shutil.copytree(example_directory, tmp_path / "work"))
    names = {}
    for example in extract_examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), names)
        else:
            outcome = run_cli(*example)
            assert outcome.status == 0, f"{shlex.join(example)}: {outcome.err}"


@parametrize_pages
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:|mailto:)([^)\s]+)\)", extract_prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in extract_anchors(target)):
            broken.append(link)
    assert not broken


def test_every_picture_is_shown_somewhere():
    text = "".join(map(extract_prose, PAGES))
    assert not [path.name for path in (ROOT / "docs" / "images").iterdir() if path.name not in text]
