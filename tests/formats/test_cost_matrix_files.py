from dataclasses import replace

import pytest

from tests.support.frames import make_table
from tests.support.lending import THREE_DECISIONS, generate_loans
from workbench.base.errors import WorkbenchError
from workbench.formats.cost_matrix_files import parse_matrix, read_matrix, write_matrix
from workbench.formats.writers import write_records
from workbench.objective.cost_matrix import CostMatrix

CLASSES = ("good", "bad")
COSTS = CostMatrix(CLASSES, ((0, 1.5), (5000, 0)))
LOANS = make_table(generate_loans(5)[0], "status")


def read_matrix_text(directory, text, name="m.csv", classes=CLASSES):
    (directory / name).write_text(text, "utf-8")
    return read_matrix(directory / name, classes)


@pytest.mark.parametrize(
    "text",
    [
        "actual,good,bad\ngood,0,1.5\nbad,5000,0\n",
        ",bad,good\r\nbad,0,5000\r\n\r\ngood,1.5,0",
        "\ufeffOur costs\n\nActual; Good ; BAD ;\nGOOD;0;1,5;\nBad;5.000;0;\n",
        'x,good,bad\ngood,-,$1.50\nbad,"$5,000",\nTotal,5000,1.5\n',
        ",,predicted,\n,,good,bad\nactual,good,0,1.5\n,bad,5000,0\n",
        ",predicted good,predicted bad\nactual good,0,1.5\nactual bad,5000,0\n",
        "predicted \\ actual,good,bad\ngood,0,5000\nbad,1.5,0\n",
        ",actual good,actual bad\npredicted good,0,5000\npredicted bad,1.5,0\n",
        '"good" "bad"\n"good" 0 1.5\n"bad" 5000 0\n',
        "predicted,actual,cost\ngood,bad,5000\nbad,good,1.5\n",
        "actual,good,ugly,bad\ngood,0,9,1.5\nugly,9,0,9\nbad,5000,9,0\n",
    ],
)
def test_a_grid_as_people_save_it(tmp_path, text):
    assert read_matrix_text(tmp_path, text) == COSTS


@pytest.mark.parametrize(
    "text",
    [
        "actual,accept,refer,reject\ngood,rate * amount,rate * amount - 120,0\nbad,-0.6 * amount,-120,0\n",
        "Cash flows\n\n;accept;refer;reject;Notes\nBAD;=-0.6 * amount;-120,00;0;lost\n"
        "good;rate * amount;rate * amount - 120;0;\nTotal;;;;\n",
        "accept,refer,actual,reject\nrate * amount,rate * amount - 120,good,0\n-0.6 * amount,-120,bad,0\n",
        "decision,good,bad\naccept,rate * amount,-0.6 * amount\nrefer,rate * amount - 120,-120\nreject,0,0\n",
        "actual,decision,benefit\ngood,accept,rate * amount\ngood,refer,rate * amount - 120\ngood,reject,0\n"
        "bad,accept,-0.6 * amount\nbad,refer,-120\nbad,reject,0\n",
    ],
)
def test_named_decisions_and_formulas(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    assert read_matrix(tmp_path / "m.csv", CLASSES, True, LOANS) == THREE_DECISIONS


def test_extra_column_is_a_decision_unless_it_is_a_row(tmp_path):
    text = "actual,good,ugly,bad,refer,why\ngood,0,9,1,.5,no loss at all\nugly,9,0,9,9,\nbad,5,9,0,.7,\n"
    assert read_matrix_text(tmp_path, text) == CostMatrix(
        CLASSES, ((0, 1, 0.5), (5, 0, 0.7)), decisions=("good", "bad", "refer")
    )


def test_named_decisions_with_numbered_classes(tmp_path):
    assert read_matrix_text(
        tmp_path, "actual,accept,reject\n0,1,0\n1,-5,0\n", classes=("0", "1")
    ) == CostMatrix(("0", "1"), ((1, 0), (-5, 0)), decisions=("accept", "reject"))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("decisions", [("accept", "refer", "reject"), ("good", "refer", "reject")])
def test_decisions_and_formulas_read_back(tmp_path, suffix, decisions):
    matrix = replace(THREE_DECISIONS, decisions=decisions)
    write_matrix(tmp_path / f"m{suffix}", matrix)
    assert read_matrix(tmp_path / f"m{suffix}", CLASSES, True, LOANS) == matrix


def test_formula_with_an_unknown_column_names_its_cell():
    with pytest.raises(WorkbenchError, match=r'actual "bad", decision "accept".*amuont'):
        parse_matrix("actual,accept,reject\ngood,1,0\nbad,-0.6 * amuont,0\n", CLASSES, table=LOANS)


def test_weka_c50_workbook_and_pasted_cells(tmp_path):
    assert (
        read_matrix_text(tmp_path, "% Rows\tColumns\n2\t2\n% Matrix\n0.0\t1.5\t\n5000.0\t0.0\t\n", "m.cost")
        == COSTS
    )
    assert read_matrix_text(tmp_path, "[0 1.5; 5000 0]", "m.cost") == COSTS
    assert read_matrix_text(tmp_path, "| predicted, actual\ngood, bad: 5\n", "m.costs").values == (
        (0, 1),
        (5, 0),
    )
    write_records(
        tmp_path / "m.xlsx", [{"": "bad", "good": 5000, "bad": 0}, {"": "good", "good": 0, "bad": 1.5}]
    )
    assert read_matrix(tmp_path / "m.xlsx", CLASSES) == COSTS
    assert parse_matrix("0\t1,5\n5000\t0\n", CLASSES) == COSTS


def test_numbered_classes_are_not_taken_for_figures(tmp_path):
    assert read_matrix_text(tmp_path, "actual,1,0\n1,0,5\n0,1,0\n", classes=("0", "1")).values == (
        (0, 1),
        (5, 0),
    )


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".cost", ".costs"])
def test_a_written_matrix_reads_back(tmp_path, suffix):
    matrix = CostMatrix(
        ("<=50K", "=a, b: c.", "AA", "aa"), tuple((n / 3, -2, 1.234, n) for n in (0, 3, 6, 9))
    )
    write_matrix(tmp_path / f"m{suffix}", matrix)
    assert read_matrix(tmp_path / f"m{suffix}", matrix.classes) == matrix


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("m.csv", "actual,good,bad,refer\ngood,0,1,\nbad,5,0,\n", 'actual "good", decision "refer"'),
        ("m.csv", "0,1\n5,0\n", "must name the classes"),
        ("m.csv", "actual,good,poor\ngood,0,1\npoor,5,0\n", 'no column for the class "bad"'),
        ("m.csv", "actual,good,bad\ngood,0,1\nbad,5,0\nbad,6,0\n", 'more than one row for "bad"'),
        ("m.csv", "actual,good,bad\ngood,0,\nbad,5,0\n", 'actual "good", predicted "bad"'),
        ("m.csv", "actual,good,bad\ngood,0,1\nbad,five,0\n", 'not "five"'),
        ("m.csv", "actual,good,bad\ngood,0,1,5\nbad,5,0\n", "more cells than the header"),
        ("m.csv", "actual;good;bad\ngood;0;1\nbad;5.000;0\n", "decimal mark or a thousands separator"),
        ("m.csv", "predicted,good,bad\ngood,0,1\nbad,5,0\n", "may mean the rows or the columns"),
        ("m.cost", "3 3\n0 1 1\n1 0 1\n1 1 0\n", "needs 2 rows and columns"),
        ("m.costs", "good, poor: 5\n", '"poor" is not a class'),
        ("m.costs", "", "lists no costs"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, text, message):
    with pytest.raises(WorkbenchError, match=message):
        read_matrix_text(tmp_path, text, name)
