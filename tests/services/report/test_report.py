import base64
import re
import shutil
import subprocess
from dataclasses import replace
from datetime import date
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.frames import make_table
from tests.support.sample_experiment import make_full_experiment
from workbench.base.errors import WorkbenchError
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment, ExperimentNotes
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.figures.document.blocks import FigureBlock, Finding, KeyMetrics, TableBlock
from workbench.figures.document.line_boxes import LineBox
from workbench.figures.document.pdf import paginate_boxes
from workbench.formats.experiment_file import save_experiment
from workbench.formats.experiment_file.redaction import redact_rows
from workbench.formats.samples import load_sample
from workbench.learning.settings import Settings
from workbench.objective.cost_matrix import CostMatrix
from workbench.services.report import write_report
from workbench.services.report.document import build_report_document
from workbench.table.source import Source
from workbench.text.summaries import format_interval, summarize_evaluation

pytestmark = pytest.mark.usefixtures("qapp")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="Needs poppler's pdftotext.")


class ReportHtmlParser(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def read_pdf_pages(path):
    """Each page's width and height, and its words with their boxes."""
    found = subprocess.run(["pdftotext", "-bbox", path, "-"], capture_output=True, check=True).stdout
    return [
        (
            float(page.get("width")),
            float(page.get("height")),
            [
                (word.text, *(float(word.get(side)) for side in ("xMin", "yMin", "xMax", "yMax")))
                for word in page
            ],
        )
        for page in ElementTree.fromstring(found).findall(".//{*}page")
    ]


def get_sections(experiment):
    return {section.title: section.blocks for section in build_report_document(experiment).sections}


def filter_blocks(kind, blocks):
    return [block for block in blocks if isinstance(block, kind)]


def train_experiment(frame, matrix=None, **options):
    source = Source(make_table(frame, frame.columns[-1]), "table")
    return run_experiment(
        Experiment(source, RunConfig(settings=Settings("id3", options), cost_matrix=matrix)),
        with_evaluation=False,
    )


def test_the_web_page_has_everything_and_loads_nothing(tmp_path):
    experiment = make_full_experiment()
    write_report(experiment, path := tmp_path / "report.html")
    page, evaluation = ReportHtmlParser(path), experiment.run.evaluation
    expected = [
        "Risk team", "risk@example.org", f"{date.today():%B %Y}", "<i>Draft</i>", "<b>east</b> & 東",
        summarize_evaluation(evaluation), format_interval(evaluation.primary_estimate, evaluation.measure),
        "157 rows", "above 16.7 %",
        *experiment.config.recipe.describe_steps(), "Which method is best?", "Fractional",
    ]  # fmt: skip
    assert [text for text in expected if text not in page.text] == []
    assert not page.tags & {"script", "link", "i"} and "secret" not in page.text
    assert len(page.addresses) == 8
    for address in page.addresses:
        image = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(image).tag.endswith("svg")


@needs_poppler
def test_a_pdf_of_awkward_content_keeps_every_word_inside_its_margins(tmp_path):
    random = np.random.default_rng(0)
    names = [f"{'unbroken' * 12}{number} <=50K $a$" for number in range(45)]
    frame = pd.DataFrame({name: random.choice(["a b " * 30, "c\nd"], 400) for name in names})
    frame["class"] = random.choice([f"class {number}" for number in range(9)], 400)
    classes = sorted(set(frame["class"]))
    experiment = train_experiment(frame, CostMatrix.from_array(classes, 1 - np.eye(9) + 4 * np.eye(9, k=1)))
    notes = ExperimentNotes("A" * 200, "", " ".join(f"w{number}" for number in range(2500)))
    write_report(replace(experiment, notes=notes), path := tmp_path / "report.pdf")
    pages = read_pdf_pages(path)
    for width, height, words in pages:
        assert len(words) > 12
        assert all(
            left > 40 and right < width - 40 and top > 35 and bottom < height - 20
            for _, left, top, right, bottom in words
        )
    text = " ".join(word[0] for _, _, words in pages for word in words)
    assert re.findall(r"\bw\d+\b", text) == notes.text.split()
    assert f"Page {len(pages)} of {len(pages)}" in text and "except as follows" in text
    assert f"{experiment.run.model.n_leaves - 20} further rules" in text and "folded" in text


def test_rules_agree_with_the_rows():
    frame = pd.DataFrame({"x": list("aaaaabbb"), "y": list("ppppqqqq")})
    (grid,) = filter_blocks(TableBlock, get_sections(train_experiment(frame))["The rules"])
    assert grid.rows == (("1", "x = a", "p", "5", "80 %"), ("2", "x = b", "q", "3", "100 %"))
    one_leaf = get_sections(train_experiment(frame, max_depth=0))
    assert "The rules" not in one_leaf and "has no split" in one_leaf["The tree"][0].text


def test_an_edited_tree_claims_no_results_of_its_own():
    found = get_sections(replace(make_full_experiment(), current_run_number=3))
    assert (
        not filter_blocks(KeyMetrics, found["Summary"])
        and "edited" in filter_blocks(Finding, found["Summary"])[0].text
    )
    assert "before it was edited" in found["How well it does"][0].text
    assert "other columns, costs" in found["Which method is best?"][0].text
    assert not filter_blocks(Finding, get_sections(make_full_experiment())["Which method is best?"])


def test_an_edited_tree_is_summed_up_on_its_held_out_share():
    experiment = replace(make_full_experiment(), current_run_number=3)
    assert "training rows, which flatter it" in get_sections(experiment)["Summary"][2].text
    held_out = replace(experiment.run.config, validation_plan=ValidationPlan(ValidationMethod.HOLDOUT))
    assert filter_blocks(KeyMetrics, get_sections(experiment.with_run_changed(3, config=held_out))["Summary"])


def test_two_classes_get_a_gain_chart():
    lead, image = get_sections(run_experiment(load_sample("credit-g").with_config(settings=Settings("c45"))))[
        "How well it ranks"
    ]
    assert 'of all "bad" rows' in lead.text and image.caption.startswith("Gain curve")


def test_a_rule_list_is_listed_in_order():
    experiment = replace(make_full_experiment(), current_run_number=2)
    (grid,) = filter_blocks(TableBlock, get_sections(experiment)["The rules"])
    assert len(grid.rows) == experiment.run.model.n_leaves and grid.rows[-1][1] == "otherwise"


def test_a_copy_without_rows_has_the_same_sections():
    whole, copy = get_sections(make_full_experiment()), get_sections(redact_rows(make_full_experiment()))
    assert list(whole) == list(copy) and whole["The rules"] == copy["The rules"]
    assert filter_blocks(TableBlock, copy["The data"])[0].header == ("Column", "Use", "Type")
    assert filter_blocks(FigureBlock, copy["The tree"])


def test_pages_break_between_groups_and_repeat_a_header():
    text, heading, header = LineBox(70), LineBox(10, keep_with_next=True), LineBox(10, keep_with_next=True)
    row = LineBox(30, header=header)
    pages = paginate_boxes([text, heading, header, row, row, row], 100)
    assert [[top for top, _ in page] for page in pages] == [[0], [0, 10, 20, 50], [0, 10]]
    assert pages[2][0][1] is header


def test_the_command_works_out_what_is_missing(tmp_path):
    saved, report = tmp_path / "iris.workbench", tmp_path / "iris.html"
    run_cli("learn", "sample:iris", "--preset", "c45", "--save", saved)
    assert run_cli("report", saved, report, "--as-saved").status == 0
    assert (
        "has not been tested" in ReportHtmlParser(report).text
        and "more data" not in ReportHtmlParser(report).text
    )
    assert run_cli("report", saved, report, "--author", "Botany & Co").status == 0
    assert all(
        text in ReportHtmlParser(report).text
        for text in ("Better than no tree", "more data", "Botany & Co", "Fisher")
    )


def test_refusals(tmp_path):
    with pytest.raises(WorkbenchError, match=r"\.html or \.pdf"):
        write_report(make_full_experiment(), tmp_path / "report.docx")
    save_experiment(Experiment(make_full_experiment().source), saved := tmp_path / "a.workbench")
    assert "has no run" in run_cli("report", saved, tmp_path / "report.pdf").err
    assert list(tmp_path.iterdir()) == [saved]
