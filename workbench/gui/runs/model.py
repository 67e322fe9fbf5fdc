"""The item model of the experiment's runs, newest first."""

from typing import Any

from PySide6.QtGui import QColor

from workbench.evaluation.results import Metric
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Run
from workbench.gui.theme import get_theme_colours
from workbench.gui.widgets.grid import DataRole, FlatTableModel, Index
from workbench.gui.widgets.text import format_tooltip
from workbench.gui.workspace import Workspace
from workbench.objective.cost_matrix import Cell, CostMatrix
from workbench.table.column import Role
from workbench.table.recipe.steps import SetRole
from workbench.text import summaries

COLUMN_TITLES = ("Run", "Name or settings", "AUC", "Per case", "Accuracy", "RMSE", "R²", "Leaves", "")
NAME, AUC, PER_CASE, ACCURACY, RMSE, R2, LEAVES, DELETE = range(1, len(COLUMN_TITLES))
_MAX_LISTED_DIFFERENCES = 10
_METRIC_COLUMNS = {
    Metric.AUC: AUC,
    Metric.COST: PER_CASE,
    Metric.BENEFIT: PER_CASE,
    Metric.ACCURACY: ACCURACY,
    Metric.RMSE: RMSE,
    Metric.R2: R2,
}


class RunsModel(FlatTableModel):
    titles = COLUMN_TITLES

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.runs: tuple[Run, ...] = ()
        self._current: int | None = None
        self._metric_texts: dict[Run, tuple[str, ...]] = {}
        self._config_texts: dict[Run, tuple[str, ...]] = {}
        self._varying_indices: list[int] = []
        self._step_texts: dict[Run, tuple[str, ...]] = {}
        self._common_step_texts: set[str] = set()

    def set_runs(self, runs: tuple[Run, ...], current: int | None) -> None:
        self.runs, self._current = runs[::-1], current
        self._metric_texts = {run: self._metric_texts.get(run) or _format_metrics(run) for run in runs}
        self._config_texts = {run: self._config_texts.get(run) or _describe_config(run) for run in runs}
        texts_by_setting = zip(*self._config_texts.values(), strict=True)
        self._varying_indices = [index for index, texts in enumerate(texts_by_setting) if len(set(texts)) > 1]
        self._step_texts = {run: self._step_texts.get(run) or _describe_steps(run) for run in runs}
        step_sets = [set(texts) for texts in self._step_texts.values()]
        self._common_step_texts = set.intersection(*step_sets) if step_sets else set()
        self.refresh_rows(len(runs))

    def is_editable(self, row: int, column: int) -> bool:
        return column == NAME

    def get_cell_data(self, row: int, column: int, role: int) -> Any:
        run = self.runs[row]
        if role == DataRole.DisplayRole:
            return (str(run.number), self._describe_run(row), *self._metric_texts[run], "×")[column]
        if role == DataRole.EditRole:
            return run.title
        if role == DataRole.ForegroundRole and (column == DELETE or run.number != self._current):
            return QColor(get_theme_colours().muted)
        if role == DataRole.ToolTipRole:
            return "Delete this run" if column == DELETE else format_tooltip(_format_details(run))
        return None

    def setData(self, index: Index, value: Any, role: int = DataRole.EditRole) -> bool:
        run = self.runs[index.row()]
        if (name := str(value).strip()) != run.title:
            self._workspace.update_run(run.number, f"Name run {run.number}", name=name)
        return True

    def _describe_run(self, row: int) -> str:
        """Return the run's title, and the settings and recipe steps that vary between runs.

        Changes from the previous run come first, because the end may be elided.
        """
        run, previous = self.runs[row], self.runs[min(row + 1, len(self.runs) - 1)]
        steps, previous_steps = self._step_texts[run], self._step_texts[previous]
        previous_texts = {*self._config_texts[previous], *previous_steps}
        texts = [
            *filter(None, (self._config_texts[run][index] for index in self._varying_indices)),
            *(text for text in reversed(steps) if text not in self._common_step_texts),
            *(f"removed: {text}" for text in previous_steps if text not in steps),
        ]
        texts.sort(key=lambda text: text in previous_texts)
        marks = ["edited by hand"] if run.edited_evaluation else []
        return " · ".join([run.title, *marks, *texts[:_MAX_LISTED_DIFFERENCES]])


def _format_metrics(run: Run) -> tuple[str, ...]:
    texts = dict.fromkeys(range(AUC, LEAVES), "")
    if evaluation := run.model_evaluation:
        for metric in evaluation.scored_metrics + (Metric.AUC,) * bool(evaluation.test.auc):
            if column := _METRIC_COLUMNS.get(metric):
                prefix = f"{metric} " * (column == PER_CASE)
                texts[column] = prefix + summaries.format_estimate(evaluation.test.get_metric(metric), metric)
    else:
        column = (
            RMSE if run.model.schema.is_regression else ACCURACY if run.model.decides_classes else PER_CASE
        )
        texts[column] = "edited by hand" if run.edited_tree else "not tested"
    return *texts.values(), f"{run.model.n_leaves:,}"


def _describe_config(run: Run) -> tuple[str, ...]:
    """Return one text for each part of the run's configuration other than its method and its recipe."""
    config, schema = run.config, run.model.schema
    column_costs = ", ".join(f"{name} {_format_amount(cost)}" for name, cost in config.column_costs.items())
    return (
        f"earlier rows ({run.archive.source.name})" if run.archive else "",
        _format_matrix(config.cost_matrix) if config.cost_matrix else "",
        _format_plan(config.validation_plan),
        f"predicts {schema.target}",
        "regression" if schema.is_regression else "classification",
        f"column costs: {column_costs}" if column_costs else "",
    )


def _describe_steps(run: Run) -> tuple[str, ...]:
    """Return a phrase for each recipe step, except the target choice, which `_describe_config` covers."""
    steps = run.config.recipe.steps
    sentences = (
        step.describe() for step in steps if not (isinstance(step, SetRole) and step.role is Role.TARGET)
    )
    return tuple(sentence[0].lower() + sentence[1:].removesuffix(".") for sentence in sentences)


def _format_plan(plan: ValidationPlan) -> str:
    if file := plan.test or plan.fold_file:
        return file.name
    if plan.method is ValidationMethod.FROM_DATE:
        return "rows from a date"
    if plan.method is ValidationMethod.FOLDS:
        return f"{plan.repeats} × " * (plan.repeats > 1) + f"{plan.folds} folds"
    return (
        f"{plan.holdout_fraction * 100:.0f} % held out"
        if plan.method is ValidationMethod.HOLDOUT
        else "leave-one-out"
    )


def _format_matrix(matrix: CostMatrix) -> str:
    kind, values = "benefits" if matrix.benefits else "costs", [item for row in matrix.values for item in row]
    if matrix.decisions:
        kind += f" of {len(matrix.decisions):,} decisions,"
    if matrix.has_formulas:
        return f"{kind} by {', '.join(matrix.formula_columns)}"
    if len(values) != 4:
        return f"{kind} from {_format_amount(min(values))} to {_format_amount(max(values))}"
    if not (matrix.benefits or matrix.decisions or values[0] or values[3]):
        return f"mistakes cost {_format_amount(values[1])} and {_format_amount(values[2])}"
    return f"{kind} {', '.join(map(_format_amount, values))}"


def _describe_matrix_cells(matrix: CostMatrix) -> list[str]:
    verb = "earns" if matrix.benefits else "costs"
    return [
        f'Deciding "{decision}" for an actual "{actual}" {verb} {_format_amount(value)}.'
        for actual, row in zip(matrix.classes, matrix.values, strict=True)
        for decision, value in zip(matrix.column_names, row, strict=True)
        if value
    ]


def _format_amount(value: Cell) -> str:
    return value if isinstance(value, str) else f"{value:g}".replace("-", "−")


def _format_details(run: Run) -> str:
    evaluation = run.model_evaluation
    evaluation_lines = (
        [f"Judged by {evaluation.method}.", summaries.summarize_evaluation(evaluation)] if evaluation else []
    )
    steps, matrix = run.config.recipe.describe_steps()[-8:], run.config.cost_matrix
    matrix_lines = _describe_matrix_cells(matrix) if matrix and len(matrix.classes) <= 3 else []
    hint = "Click to restore; double-click to name."
    return "\n".join([run.config.settings.summarize(), *steps, *matrix_lines, *evaluation_lines, hint])
