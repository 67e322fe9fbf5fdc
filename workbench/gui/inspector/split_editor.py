"""The best split of each feature at a node, and a preview of the selected or edited split."""

import math

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout, QWidget

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.gui.inspector.grouping import GroupingDialog
from workbench.gui.inspector.histogram import SplitHistogram
from workbench.gui.inspector.node_statistics import FeatureDistribution, SplitRanking, compute_distribution
from workbench.gui.inspector.tables import CompactTable, format_gain, list_candidates
from workbench.gui.tree.selection import TreeSelection
from workbench.gui.widgets.text import ElidedLabel, Label, describe_control
from workbench.gui.workspace import Workspace
from workbench.learning.builder.candidates import SplitCandidate
from workbench.learning.builder.grow import get_criterion
from workbench.learning.editing import compute_split_gain, with_missing_route
from workbench.learning.goal import RANK
from workbench.learning.task import Task
from workbench.model.formatting import format_value
from workbench.model.split import Split
from workbench.table.value_parsing import parse_typed_value

_PREVIEW_CHANNEL = "split preview"


class SplitEditor(QWidget):
    """`preview_split` is the displayed split, or None while there is none or it is being computed."""

    preview_changed = Signal()
    confirmed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.preview_split: Split | None = None
        self._task: Task | None = None
        self._candidates: list[SplitCandidate] = []
        self._distribution: FeatureDistribution | None = None
        self._confirm_next = False
        self.heading = ElidedLabel(tone="heading")
        self.ranking = CompactTable("Splits", max_rows=5)
        self.histogram = SplitHistogram()
        self.column, self.gain = ElidedLabel(tone="strong"), Label(tone="muted", wrap=True)
        self.threshold = describe_control(
            QLineEdit(), "Threshold", "The first branch takes values up to this"
        )
        self.threshold.setFixedWidth(88)
        self.group = describe_control(
            QPushButton("Group…", flat=True), hint="Choose which values share a branch"
        )
        self.error_label = Label(tone="error", wrap=True)
        self._preview_box = QWidget()
        line = QHBoxLayout()
        line.addWidget(self.column, 1)
        for widget in (self.threshold, self.group):
            line.addWidget(widget)
        preview_layout = QVBoxLayout(self._preview_box)
        preview_layout.setContentsMargins(0, 2, 0, 0)
        preview_layout.setSpacing(3)
        preview_layout.addLayout(line)
        for part in (self.error_label, self.histogram, self.gain):
            preview_layout.addWidget(part)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(3)
        for section in (self.heading, self.ranking, self._preview_box):
            column.addWidget(section)

        self.ranking.selectionModel().currentRowChanged.connect(self._preview_candidate)
        # The line of the node's own column is current already, but its best split may be another.
        self.ranking.clicked.connect(self._preview_candidate)
        self.ranking.doubleClicked.connect(self._confirm)
        self.histogram.threshold_selected.connect(self._preview_threshold)
        self.threshold.textEdited.connect(self._read_threshold)
        self.threshold.returnPressed.connect(self._confirm)
        self.group.clicked.connect(self._ask_for_groups)
        self.set_message("")

    def set_message(self, text: str) -> None:
        """Show only `text`, hiding the splits."""
        self.suspend()
        self.heading.setText(text)
        self.ranking.hide()
        self._preview_box.hide()

    def suspend(self) -> None:
        """Deactivate the editor but keep its contents until the next node's arrive, to avoid flicker."""
        self._task, self._confirm_next = None, False
        self._clear_preview()

    def show_ranking(self, ranking: SplitRanking, current_split: Split | None) -> None:
        """List the candidates in `ranking`, and preview the node's `current_split` if it has one."""
        task, candidates = ranking.task, ranking.candidates
        if not candidates and current_split is None:
            pure_message = "All of one value" if task.is_regression else "All of one class"
            self.set_message(pure_message if task.is_pure else "No column divides these rows")
            return
        self._task, self._candidates, self._distribution = task, candidates, None
        self.heading.setText(f"Best splits · {get_criterion(task).label}")
        self.heading.setToolTip("")
        if task.is_regression:
            self.heading.setToolTip("A gain is the share of this node's squared error that a split removes.")
        elif task.dataset.payoffs is not None and task.goal != RANK:
            self.heading.setText("Best splits · Weighted by amounts")
            self.heading.setToolTip(
                "As in growing, a gain measures how well a split separates rows by what each decision "
                "would cost them, and not by class alone."
            )
        elif task.class_weights.min() < task.class_weights.max():
            self.heading.setToolTip("As in growing, each class is weighted by what its mistakes cost.")
        list_candidates(
            self.ranking, task.dataset.schema, ranking, current_split.column if current_split else -1
        )
        self.ranking.setVisible(bool(candidates))
        row = self.ranking.lines.bold if current_split else 0
        if row is not None:
            self.ranking.selectRow(row)
        if current_split:
            self._start_preview(current_split)

    def _preview_candidate(self, index: QModelIndex) -> None:
        if index.isValid() and self._task:
            self._start_preview(self._candidates[index.row()].split)

    def _preview_threshold(self, threshold: float) -> None:
        if self._distribution:
            self._start_preview(Split(self._distribution.column, threshold=threshold), is_custom=True)

    def _read_threshold(self, text: str) -> None:
        if self._task and self._distribution:
            try:
                self._preview_threshold(
                    parse_typed_value(self._task.dataset.schema.inputs[self._distribution.column], text)
                )
            except WorkbenchError as error:
                self._clear_preview()
                self.error_label.set_message(str(error) if text.strip() else "")

    def _ask_for_groups(self) -> None:
        if self._task and self._distribution and self.preview_split:
            task, column = self._task, self.preview_split.column
            dialog = GroupingDialog(task.dataset.schema, self._distribution, self.preview_split, self)

            def apply_groups() -> None:
                if self._task is task:
                    self._start_preview(Split(column, dialog.get_groups()), is_custom=True)

            dialog.accepted.connect(apply_groups)
            dialog.open()

    def _start_preview(self, split: Split, is_custom: bool = False) -> None:
        task, tree = self._task, TreeSelection.get_instance(self._workspace).tree
        if task is None or tree is None:
            return
        cached_distribution = self._distribution if is_custom else None

        def run_job(progress: Progress) -> tuple[Split, FeatureDistribution, float | None]:
            routed = with_missing_route(task, split) if is_custom else split
            return (
                routed,
                cached_distribution or compute_distribution(task, routed, tree),
                compute_split_gain(task, routed) if is_custom else None,
            )

        self._clear_preview()
        self._workspace.start_job(_PREVIEW_CHANNEL, run_job, self._show_preview)

    def _clear_preview(self) -> None:
        self._workspace.stop_job(_PREVIEW_CHANNEL)
        self.preview_split = None
        self.preview_changed.emit()

    def _show_preview(self, result: tuple[Split, FeatureDistribution, float | None]) -> None:
        assert self._task
        split, self._distribution, gain = result
        schema = self._task.dataset.schema
        column_schema = schema.inputs[split.column]
        self.preview_split = split
        self.column.setText(column_schema.name if column_schema.is_nominal else f"{column_schema.name} ≤")
        self.threshold.setVisible(not column_schema.is_nominal)
        self.group.setVisible(column_schema.is_nominal)
        if not column_schema.is_nominal and (gain is None or not self.threshold.hasFocus()):
            simple = math.isfinite(split.threshold) and math.isnan(split.upper)
            self.threshold.setText(format_value(column_schema, split.threshold) if simple else "")
            self.threshold.setCursorPosition(0)
        self.error_label.set_message("")
        caption = f"Mean {schema.target} ± 1 std. deviation" if schema.is_regression else ""
        self.gain.set_message(caption if gain is None else f"Your split gains {format_gain(schema, gain)}")
        self.histogram.draw(schema, self._distribution, split)
        self._preview_box.show()
        self.preview_changed.emit()
        if self._confirm_next:
            self._confirm()

    def _confirm(self) -> None:
        self._confirm_next = self._workspace.is_running(_PREVIEW_CHANNEL)
        if self.preview_split:
            self.confirmed.emit()
