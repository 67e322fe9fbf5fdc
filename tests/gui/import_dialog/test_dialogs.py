import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QWidget

from tests.support.gui import open_sample, wait_until_idle
from workbench.formats.readers import read_table
from workbench.gui.import_dialog.dialog import ImportDialog
from workbench.gui.scoring.dialog import ScoringResultDialog, score_table
from workbench.table.source import AmbiguousImportError, ImportOptions

AMBIGUOUS = "day,x,class\n01/02/2024,-999,a\n03/04/2024,5,b\n"


def get_cell_text(view, row, column):
    return view.model().index(row, column).data()


def choose_option(workspace, dialog, option, label):
    dialog.form.controls[option].setCurrentText(label)
    wait_until_idle(workspace)


def test_a_question_is_settled_with_a_live_preview(workspace, qtbot, tmp_path):
    (tmp_path / "t.csv").write_text(AMBIGUOUS)
    workspace.live = False
    dialog = ImportDialog(workspace, tmp_path / "t.csv")
    dialog.open()
    wait_until_idle(workspace)
    assert "may have the day or the month first" in dialog.banner.label.text()
    assert get_cell_text(dialog.table_preview, 0, 0) == "01/02/2024" and not dialog.open_button.isEnabled()
    choose_option(workspace, dialog, "date_order", "Month first")
    assert get_cell_text(dialog.table_preview, 0, 0) == "2024-01-02" and not dialog.banner.isVisible()
    qtbot.keyClicks(dialog.form.controls["missing"], "-999")
    wait_until_idle(workspace)
    assert get_cell_text(dialog.table_preview, 0, 1) == "?"
    qtbot.mouseClick(dialog.open_button, Qt.MouseButton.LeftButton)
    wait_until_idle(workspace)
    assert workspace.experiment.source.options == ImportOptions(date_order="month-first", missing=("-999",))


def test_reading_the_open_table_again_keeps_the_request(workspace, tmp_path):
    (tmp_path / "t.csv").write_text(AMBIGUOUS)
    workspace.live = False
    workspace.open(tmp_path / "t.csv", ImportOptions(date_order="day-first"))
    wait_until_idle(workspace)
    workspace.edit_config("Costs", column_costs={"x": 2.0})
    dialog = ImportDialog(workspace, tmp_path / "t.csv")
    wait_until_idle(workspace)
    dialog.form.controls["text_columns"].menu().actions()[1].trigger()
    dialog.accept()
    wait_until_idle(workspace)
    assert workspace.experiment.source.options == ImportOptions(date_order="day-first", text_columns=("x",))
    assert workspace.table.get_column("x").schema.is_nominal
    assert workspace.experiment.config.column_costs == {"x": 2.0}


def test_the_open_table_shows_the_notes_on_all_its_rows(workspace, tmp_path):
    (tmp_path / "t.csv").write_text("name,x,class\n" + "u,1,a\nv,2,b\n" * 1500 + "Total,4500,\n")
    workspace.live = False
    workspace.open(tmp_path / "t.csv")
    wait_until_idle(workspace)
    dialog = ImportDialog(workspace, tmp_path / "t.csv")
    wait_until_idle(workspace)
    assert "totals row" in dialog.notes.toPlainText()
    dialog.reject()


def test_a_question_from_beyond_the_preview_is_asked(workspace, tmp_path):
    (path := tmp_path / "t.csv").write_text("day,class\n" + ",a\n,b\n" * 1500 + "01/02/2024,a\n")
    with pytest.raises(AmbiguousImportError) as raised:
        read_table(path)
    dialog = ImportDialog(workspace, path, ambiguity=raised.value)
    wait_until_idle(workspace)
    assert dialog.banner.label.text().endswith("month first. Set the date order.")
    assert dialog.focusWidget() is dialog.form.controls["date_order"] and not dialog.open_button.isEnabled()
    choose_option(workspace, dialog, "date_order", "Day first")
    assert dialog.open_button.isEnabled() and dialog.banner.isHidden()
    dialog.reject()


def test_pasted_cells_have_options_too(workspace):
    workspace.live = False
    dialog = ImportDialog(workspace, "x\tclass\n1,234\ta\n")
    choose_option(workspace, dialog, "decimal_mark", "Comma: 1.234,5")
    dialog.accept()
    wait_until_idle(workspace)
    assert workspace.table.get_column("x").values.tolist() == [1.234]


def test_scoring_a_table(workspace, qtbot, answers, tmp_path):
    open_sample(workspace, "tennis", "id3")
    (tmp_path / "new.csv").write_text(
        "wind,outlook,humidity,play\nweak,sunny,high,no\nweak,<b>fog,high,yes\n"
    )
    answers.paths += [tmp_path / "new.csv", tmp_path / "out.csv"]
    qtbot.addWidget(parent := QWidget())
    score_table(workspace, parent)
    wait_until_idle(workspace)
    dialog = parent.findChild(ScoringResultDialog)
    assert [get_cell_text(dialog.table_preview, row, 0) for row in range(2)] == ["no", "yes"]
    assert any("Accuracy 100.0 %" in label.text() for label in dialog.findChildren(QLabel))
    assert (tmp_path / "out.csv").read_text().splitlines()[2].startswith("weak,<b>fog,high,yes,yes,")
    dialog.close()


@pytest.mark.parametrize("choice", ["Score anyway", "Cancel"])
def test_scoring_asks_about_an_empty_column(workspace, qtbot, answers, tmp_path, choice):
    open_sample(workspace, "tennis", "id3")
    (tmp_path / "new.csv").write_text("wind,outlook,humidity\n" + "weak,,high\n" * 9)
    answers.paths += [tmp_path / "new.csv", tmp_path / "out.csv"]
    answers.choices.append(choice)
    qtbot.addWidget(parent := QWidget())
    score_table(workspace, parent)
    wait_until_idle(workspace)
    assert answers.questions[-1] == 'The model needs the column "outlook", which is empty in all 9 rows.'
    assert (tmp_path / "out.csv").exists() == (choice == "Score anyway")
    if choice == "Score anyway":
        dialog = parent.findChild(ScoringResultDialog)
        assert dialog.findChild(QPlainTextEdit).toPlainText() == '"outlook" has 9 missing cells.'
        dialog.close()


def test_scoring_offers_another_table_for_an_empty_column(workspace, qtbot, answers, tmp_path):
    open_sample(workspace, "tennis", "id3")
    (tmp_path / "empty.csv").write_text("wind,outlook,humidity\n" + "weak,,high\n" * 9)
    (tmp_path / "full.csv").write_text("wind,outlook,humidity\n" + "weak,sunny,high\n" * 3)
    answers.paths += [tmp_path / name for name in ("empty.csv", "out.csv", "full.csv", "out.csv")]
    answers.choices.append("Choose another table…")
    qtbot.addWidget(parent := QWidget())
    score_table(workspace, parent)
    wait_until_idle(workspace)
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 4
    parent.findChild(ScoringResultDialog).close()


def test_scoring_names_a_column_that_is_absent(workspace, answers, tmp_path):
    open_sample(workspace, "tennis", "id3")
    (tmp_path / "new.csv").write_text("wind,humidity\nweak,high\n")
    answers.paths += [tmp_path / "new.csv", tmp_path / "out.csv"]
    score_table(workspace, None)
    wait_until_idle(workspace)
    assert workspace.errors == ['The model needs the column "outlook", which "new.csv" lacks.']
    assert not (tmp_path / "out.csv").exists()


def test_a_column_is_read_either_as_text_or_as_numbers(workspace, tmp_path):
    (tmp_path / "t.csv").write_text("balance,class\n01341,a\n00045,b\n")
    workspace.live = False
    dialog = ImportDialog(workspace, tmp_path / "t.csv")
    wait_until_idle(workspace)
    for option, expected in (("text_columns", "00045"), ("number_columns", "45")):
        dialog.form.controls[option].menu().actions()[0].trigger()
        wait_until_idle(workspace)
        assert get_cell_text(dialog.table_preview, 1, 0) == expected
    assert dialog.form.get_options() == ImportOptions(number_columns=("balance",))
