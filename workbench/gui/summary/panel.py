"""The current run's metrics beside the baseline, with a one-sentence summary."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from workbench.evaluation.evaluate import ProvisionalScore
from workbench.evaluation.results import Evaluation
from workbench.experiment.experiment import Run
from workbench.experiment.pipeline import evaluate_edited_run, has_unseen_rows
from workbench.experiment.session import EDIT_EVALUATION_CHANNEL
from workbench.experiment.tree_edits import can_cross_validate_edits
from workbench.gui.changes.banner import RefreshBanner
from workbench.gui.evaluation.dependence_button import DependenceButton
from workbench.gui.summary import formatting
from workbench.gui.summary.leak_banner import LeakBanner
from workbench.gui.widgets.panel import Panel
from workbench.gui.widgets.text import ElidedLabel, Label, describe_control, format_tooltip, set_tone
from workbench.gui.workspace import Workspace
from workbench.table.cell_counts import EmptyColumnError
from workbench.text import summaries

_MAX_METRICS = 6
_MAX_CAPTION_WIDTH = 150
_TRAINING_METRICS_WARNING = (
    "Edited by hand. These figures are from the tree's own training rows, so they flatter it."
)


class MetricView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.caption, self.value, self.margin = (
            ElidedLabel(tone="muted"),
            Label(tone="figure"),
            Label(tone="muted"),
        )
        self.caption.setMaximumWidth(_MAX_CAPTION_WIDTH)
        self.margin.setContentsMargins(0, 0, 0, 2)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        grid.setHorizontalSpacing(4)
        grid.setColumnStretch(1, 1)
        grid.addWidget(self.caption, 0, 0, 1, 2)
        grid.addWidget(self.value, 1, 0)
        grid.addWidget(self.margin, 1, 1, Qt.AlignmentFlag.AlignBottom)

    def show_metric(self, metric: formatting.DisplayedMetric, current: bool) -> None:
        self.caption.setText(metric.caption)
        self.value.setText(metric.value)
        self.margin.setText(metric.margin)
        self.setToolTip(format_tooltip(metric.help))
        self.setAccessibleName(f"{metric.caption} {metric.value} {metric.margin}".strip())
        self.setEnabled(current)


class SummaryPanel(Panel):
    """Shows the run's metrics. If the settings have changed since, they are greyed out and the summary says
    so.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.changed, workspace.busy_changed)
        self.setObjectName("headline")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.metric_views = [MetricView() for _ in range(_MAX_METRICS)]
        self.summary_label, self.notes = Label(wrap=True), ElidedLabel(tone="muted")
        self.summary_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.summary_label.setMinimumHeight(3 * self.fontMetrics().height())
        self.run_button = QPushButton("Run")
        self.run_button.setProperty("primary", True)
        self.run_button.clicked.connect(workspace.start_run)
        self._training_evaluation: tuple[Run, Evaluation | None] | None = None
        self.cross_validate_button = describe_control(
            QPushButton("Cross-validate"), hint="Keep your splits, and learn the rest again in each fold"
        )
        self.cross_validate_button.clicked.connect(self._cross_validate)
        self.allow_empty_button = describe_control(
            QPushButton("Test anyway"), hint="Treat the empty columns of the test table as missing"
        )
        self.allow_empty_button.clicked.connect(self._allow_empty_columns)
        self._displayed_state: object = None
        row = QHBoxLayout()
        row.setSpacing(24)
        for view in self.metric_views:
            row.addWidget(view)
        row.addWidget(self.summary_label, 1)
        row.addWidget(self.allow_empty_button)
        row.addWidget(self.run_button)
        row.addWidget(self.cross_validate_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(17, 8, 14, 7)
        column.setSpacing(1)
        column.addLayout(row)
        self.dependence = DependenceButton(workspace)
        notes_row = QHBoxLayout()
        notes_row.setSpacing(8)
        notes_row.addWidget(self.dependence)
        notes_row.addWidget(self.notes, 1)
        column.addLayout(notes_row)
        self.leak_banner = LeakBanner(workspace)
        column.addWidget(self.leak_banner)
        self.refresh_banner = RefreshBanner(workspace)
        column.addWidget(self.refresh_banner)

    def refresh(self) -> None:
        workspace, run = self.workspace, self.workspace.run
        evaluation = run.model_evaluation if run else None
        on_training_rows = bool(
            run and run.edited_tree and not evaluation and not has_unseen_rows(run.config)
        )
        if run and on_training_rows:
            evaluation = self._get_training_evaluation(run)
        can_cross_validate = on_training_rows and run is not None and can_cross_validate_edits(run)
        self.cross_validate_button.setVisible(
            can_cross_validate and workspace.run_dataset is not None and not workspace.is_stale
        )
        self.cross_validate_button.setEnabled(not workspace.is_running(EDIT_EVALUATION_CHANNEL))
        text, tone = self._build_summary(run, evaluation)
        self.leak_banner.refresh()
        self.refresh_banner.refresh()
        run_error = workspace.session.run_error if workspace.session else None
        self.allow_empty_button.setVisible(isinstance(run_error, EmptyColumnError))
        self.dependence.refresh()
        self.dependence.setVisible(not self.dependence.is_default)
        self.summary_label.setText(text)
        self.summary_label.setToolTip(format_tooltip(text))
        set_tone(self.summary_label, tone)
        needs_run = run is None or workspace.is_stale or not (run.evaluation or run.edited_tree)
        self.run_button.setVisible(needs_run and workspace.dataset is not None and not self._is_working)
        provisional = None if evaluation else self._get_provisional_score()
        if self._displayed_state == (run, evaluation, workspace.is_stale, provisional):
            return
        self._displayed_state = (run, evaluation, workspace.is_stale, provisional)
        metrics = formatting.format_metrics(run, evaluation, on_training_rows) if run else []
        if metrics and provisional:
            value = summaries.format_metric(provisional.value, provisional.measure)
            metrics[0] = formatting.DisplayedMetric(provisional.measure.label, value, "provisional")
        for index, view in enumerate(self.metric_views):
            view.setVisible(index < len(metrics))
            if index < len(metrics):
                view.show_metric(metrics[index], not workspace.is_stale)
        notes = formatting.collect_notes(run, evaluation) if run else []
        self.notes.setText(" ".join(notes))
        self.notes.setToolTip(format_tooltip("\n".join(notes)))
        self.notes.setEnabled(not workspace.is_stale)

    def _allow_empty_columns(self) -> None:
        assert self.workspace.experiment
        plan = replace(self.workspace.experiment.config.validation_plan, allow_empty_columns=True)
        self.workspace.edit_config("Allow empty columns", validation_plan=plan)

    def _cross_validate(self) -> None:
        if session := self.workspace.session:
            session.cross_validate_edits()

    def _get_provisional_score(self) -> ProvisionalScore | None:
        """Return the score of the current run's finished folds, while the others are being tested."""
        workspace, score = self.workspace, self.workspace.get_provisional_result("run")
        is_current = workspace.run and not (workspace.is_stale or workspace.run.edited_tree)
        return score if is_current and isinstance(score, ProvisionalScore) else None

    @property
    def _is_working(self) -> bool:
        return self.workspace.is_running("run") or self.workspace.is_preparing

    def _build_summary(self, run: Run | None, evaluation: Evaluation | None) -> tuple[str, str]:
        workspace = self.workspace
        if workspace.run_failure:
            return workspace.run_failure, "error"
        if run is None or workspace.is_stale:
            if self._is_working:
                return ("Out of date. Running again…" if run else "Learning the first tree…"), "muted"
            is_paused = workspace.session is not None and workspace.session.is_auto_run_paused
            suffix = " Live has paused, because runs on this table are slow." if is_paused else ""
            if run:
                return f"Out of date: the settings have changed since run {run.number}.{suffix}", "warning"
            return (
                workspace.error_message
                or f"No tree yet. Check the columns and the method, then run.{suffix}",
                "muted",
            )
        if run.edited_tree and not run.edited_evaluation and not has_unseen_rows(run.config):
            return _TRAINING_METRICS_WARNING, "warning"
        if evaluation is None and (score := self._get_provisional_score()):
            return f"Provisional, from {score.finished_fold_count:,} of {score.fold_count:,} folds…", "muted"
        if evaluation is None:
            testing = self._is_working or workspace.is_running(EDIT_EVALUATION_CHANNEL)
            return "Testing the tree on held-out rows…" if testing else "Not tested yet.", "muted"
        prefix = "Edited by hand. " if run.edited_tree else ""
        return prefix + summaries.summarize_evaluation(evaluation), summaries.get_summary_severity(evaluation)

    def _get_training_evaluation(self, run: Run) -> Evaluation | None:
        workspace, dataset = self.workspace, self.workspace.run_dataset
        if self._training_evaluation and self._training_evaluation[0] is run:
            return self._training_evaluation[1]
        if workspace.experiment and dataset:
            source, self._training_evaluation = workspace.experiment.source, (run, None)

            def on_done(evaluation: Evaluation) -> None:
                self._training_evaluation = (run, evaluation)

            workspace.start_job(
                "edited", lambda _: evaluate_edited_run(run, source, dataset), on_done, uncancellable=True
            )
        return None
