"""Shows the rows counted in a cell of the confusion matrix."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from workbench.base.arrays import IntArray
from workbench.base.progress import Progress
from workbench.evaluation.evaluate import find_confusion_rows
from workbench.evaluation.holdout_dataset import encode_test_table
from workbench.experiment.experiment import describe_absent_rows
from workbench.gui.evaluation.confusion import format_cell_title
from workbench.gui.import_dialog.table_preview import PreviewColumn, TablePreview, make_preview_column
from workbench.gui.workspace import Workspace
from workbench.table.column import Table


def show_confusion_cell_rows(workspace: Workspace, parent: QWidget, actual: int, predicted: int) -> None:
    run, dataset, experiment = workspace.run, workspace.run_dataset, workspace.experiment
    evaluation = run and (run.model_evaluation or run.evaluation)
    if not (experiment and run and evaluation and predicted < len(evaluation.decision_names)):
        return
    plan, recipe = run.config.validation_plan, run.config.recipe
    title = format_cell_title(evaluation, actual, predicted) + ", in the first repeat" * (plan.repeats > 1)
    if not evaluation.confusion[actual, predicted]:
        workspace.show_message("No row is in this cell.")
    elif not experiment.has_run_rows:
        workspace.show_message(describe_absent_rows(run))
    elif dataset is None:
        workspace.show_message(workspace.error_message or "The rows are not ready yet.")
    elif plan.test:

        def list_rows(_: Progress) -> tuple[Table, IntArray]:
            test = plan.apply_recipe(recipe, experiment.source.table).test
            assert test
            test_dataset = encode_test_table(test, dataset.schema)
            return test.table, find_confusion_rows(evaluation, test_dataset, actual, predicted)

        workspace.start_job("confusion", list_rows, partial(_show_test_rows, parent, title))
    elif recipe != experiment.config.recipe:
        workspace.show_message("The table has changed since this run. Run again to see its rows.")
    else:

        def find_rows(_: Progress) -> IntArray:
            return find_confusion_rows(evaluation, dataset, actual, predicted)

        workspace.start_job("confusion", find_rows, partial(workspace.show_rows, title=title))


def _show_test_rows(parent: QWidget, title: str, result: tuple[Table, IntArray]) -> None:
    """Show rows of a test table in a dialog, because the Data tab holds only the training table."""
    (table, rows), dialog = result, QDialog(parent)
    dialog.setWindowTitle(f"Test rows: {title}")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    numbers = PreviewColumn("Row", lambda row: f"{rows[row] + 1:,}", numeric=True, muted=True)
    preview = TablePreview("Test rows", missing="?")
    preview.show_columns(
        [numbers, *(make_preview_column(column, column.name, rows) for column in table.columns)], len(rows)
    )
    QVBoxLayout(dialog).addWidget(preview)
    dialog.resize(820, 420)
    dialog.show()
