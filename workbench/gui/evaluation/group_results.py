"""The "By group" view of the Evaluation tab."""

from PySide6.QtWidgets import QComboBox

from workbench.base.progress import Progress
from workbench.evaluation.group_results import GroupResult, evaluate_by_group
from workbench.evaluation.results import Evaluation
from workbench.experiment.experiment import Run, describe_absent_rows
from workbench.gui.charts.lazy_result import make_arguments_factory
from workbench.gui.charts.result_view import ResultView
from workbench.gui.charts.table import ResultTableView
from workbench.gui.widgets.text import describe_control
from workbench.gui.workspace import Workspace
from workbench.table.column import Role, Table
from workbench.text.group_results import build_group_table, summarize_groups

_STATE_KEY = "evaluation.by"
_NOTE = "Held-out rows, with 95 % intervals. Among many groups, some differ by chance."
_MAX_DEFAULT_CATEGORY_COUNT = 20

# The column names to offer, the selected one, and its groups.
_Outcome = tuple[list[str], str, tuple[GroupResult, ...]]


class GroupResultsView(ResultTableView):
    """The table of results by group. The owning tab adds `column_box` to its controls."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._cache_key: tuple[Evaluation, object] | None = None
        self._outcome: _Outcome | str | None = None  # An error message, or None while the job runs.
        self.setAccessibleName("Results by group")
        self.column_box = describe_control(
            QComboBox(minimumContentsLength=10), "Results by", "The column whose values form the groups."
        )
        self.column_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.column_box.textActivated.connect(lambda name: workspace.set_view_state(_STATE_KEY, name))

    def show_results(self, run: Run, evaluation: Evaluation, result_view: ResultView) -> None:
        """Show the results of `run` in `result_view`, computing them on a worker thread if needed."""
        cache_key = (evaluation, self._workspace.get_view_state(_STATE_KEY))
        if cache_key != self._cache_key:
            self._cache_key = cache_key
            self._start_job(run, evaluation, cache_key[1])
        if not isinstance(self._outcome, tuple):
            result_view.show_placeholder(self._outcome or "Dividing the results…")
        elif not result_view.check_displayed(evaluation, self._outcome):
            names, name, groups = self._outcome
            self.column_box.clear()
            self.column_box.addItems(names)
            self.column_box.setCurrentIndex(names.index(name))
            self.show_table(table := build_group_table(evaluation, name, groups))
            result_view.set_message(summarize_groups(evaluation, name, groups), _NOTE)
            result_view.show_table("results-by-group", self, table.to_records)

    def _start_job(self, run: Run, evaluation: Evaluation, saved_name: object) -> None:
        workspace, experiment = self._workspace, self._workspace.experiment
        if not (experiment and experiment.has_run_rows):
            self._outcome = describe_absent_rows(run)
            return
        self._outcome, create_arguments = None, make_arguments_factory(workspace, run.config)

        def compute_groups(progress: Progress) -> _Outcome:
            table = run.config.recipe.apply(experiment.source.table)
            task, matrix, plan = create_arguments(progress)
            tested_names = {column.name for column in (plan.test.table if plan.test else table).columns}
            names = [column.name for column in table.columns if column.name in tested_names]
            name = str(saved_name) if saved_name in names else _choose_default_column(table, names)
            return names, name, evaluate_by_group(task, matrix, plan, evaluation, table, name)

        def on_done(outcome: _Outcome | Exception) -> None:
            self._outcome = str(outcome) if isinstance(outcome, Exception) else outcome

        workspace.start_job("groups", compute_groups, on_done, on_failure=on_done, uncancellable=True)


def _choose_default_column(table: Table, names: list[str]) -> str:
    """Return the first of `names` that has few categories, preferring any other column to the target."""

    def get_sort_key(name: str) -> tuple[bool, bool]:
        column = table.get_column(name)
        return column.role is Role.TARGET, not 1 < len(
            column.schema.categories
        ) <= _MAX_DEFAULT_CATEGORY_COUNT

    return min(names, key=get_sort_key)
