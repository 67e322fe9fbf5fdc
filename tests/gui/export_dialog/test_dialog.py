from PySide6.QtWidgets import QApplication, QWidget

from tests.support.gui import open_sample, wait_until_idle
from workbench.formats.exports import export_text
from workbench.gui.export_dialog.dialog import ModelExportDialog, export_model


def test_every_format_has_a_preview_and_the_chosen_one_is_saved(workspace, qtbot, answers, tmp_path):
    qtbot.addWidget(parent := QWidget())
    open_sample(workspace, "tennis")
    export_model(workspace, parent)
    dialog = parent.findChild(ModelExportDialog)
    for row in range(dialog.formats.count()):
        dialog.formats.setCurrentRow(row)
        wait_until_idle(workspace)
        assert "outlook" in dialog.preview.toPlainText()
    dialog.formats.setCurrentRow(2)
    dialog.dialect.setCurrentText("SQL Server")
    wait_until_idle(workspace)
    dialog.copy.click()
    answers.paths.append(tmp_path / "model.sql")
    dialog.save.click()
    wait_until_idle(workspace)
    expected = export_text(workspace.experiment, ".sql", "sqlserver")
    assert (tmp_path / "model.sql").read_text(encoding="utf-8") == QApplication.clipboard().text() == expected


def test_check_box_adds_probabilities_to_sql(workspace, qtbot, answers, tmp_path):
    qtbot.addWidget(parent := QWidget())
    open_sample(workspace, "tennis")
    export_model(workspace, parent)
    dialog = parent.findChild(ModelExportDialog)
    assert not dialog.with_probabilities.isVisible()
    dialog.formats.setCurrentRow(2)
    dialog.with_probabilities.click()
    wait_until_idle(workspace)
    assert '"probability_yes"' in dialog.preview.toPlainText()
    answers.paths.append(tmp_path / "model.sql")
    dialog.save.click()
    wait_until_idle(workspace)
    assert (tmp_path / "model.sql").read_text(encoding="utf-8") == export_text(
        workspace.experiment, ".sql", with_probabilities=True
    )
