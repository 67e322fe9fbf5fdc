"""The Tree tab, which synchronizes the explorer, its controls and the workspace."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QMenu, QStackedLayout, QVBoxLayout, QWidget

from workbench.experiment.pipeline import has_unseen_rows
from workbench.figures.tree.display_tree import DisplayTree, HeldOutCounts
from workbench.figures.tree.drawing import create_run_style
from workbench.gui.tree.actions import NodeActions
from workbench.gui.tree.class_colour_menu import ClassColourMenu
from workbench.gui.tree.controls import LegendBar, TreeControls
from workbench.gui.tree.held_out_counts import count_test_rows
from workbench.gui.tree.keyboard import KeyboardTreeExplorer
from workbench.gui.tree.saved_view import TreeViewState, load_view, save_view
from workbench.gui.tree.search import TreeSearch
from workbench.gui.tree.selection import TreeSelection
from workbench.gui.tree.text_view import ModelTextView
from workbench.gui.widgets.notices import Banner, EmptyState
from workbench.gui.widgets.panel import Panel
from workbench.gui.workspace import Workspace
from workbench.model.node_search import trace_decision_path
from workbench.model.tree import Tree

_COUNT_CHANNEL = "test counts"
# A sample with many missing values can reach most leaves; only those with the largest weights are revealed.
_MAX_REVEALED_LEAVES = 12


class TreeTab(Panel):
    def __init__(self, workspace: Workspace) -> None:
        selection = TreeSelection.get_instance(workspace)
        super().__init__(workspace, workspace.run_changed, workspace.node_selected, selection.case_changed)
        self.selection = selection
        self.node_actions = NodeActions(workspace, self)
        self.controls = TreeControls(self.node_actions.reset_to_root, self.node_actions.discard_edits)
        self.controls.more_menu.addSeparator()
        self.controls.more_menu.addMenu(ClassColourMenu(workspace, self))
        self.banner, self.legend = Banner(), LegendBar()
        self.explorer, self.text = KeyboardTreeExplorer(workspace), ModelTextView(workspace)
        self.empty = EmptyState()
        self.search = TreeSearch(self.explorer, self.controls.search, self.controls.matches)
        self._saved: TreeViewState | None = None
        self._run_number: int | None = None
        self._rate_of: str | None = None
        self._highlighted_case: object = None
        self._arrange()
        self._connect()
        self._reset()

    def refresh(self) -> None:
        tree, run, controls = self.selection.tree, self.workspace.run, self.controls
        controls.setVisible(tree is not None)
        if tree is None or run is None:
            self.explorer.clear()
            self.banner.set_message("")
            self.empty.set_message("The tree appears here after a run.")
            self._pages.setCurrentWidget(self.empty)
            return
        can_count = has_unseen_rows(run.config) and self.workspace.run_dataset is not None
        controls.enable_test_rows(can_count)
        if not has_unseen_rows(run.config):
            controls.test_rows.setChecked(False)
        controls.show_pruned.setEnabled(run.fit_result.unpruned_tree is not tree)
        self._pages.setCurrentWidget(self.text if controls.text.isChecked() else self._canvas_page)
        self._update_leaf_names()
        self._update_banner()
        if not self.explorer.is_showing(tree):
            self._show_tree(tree, run.number)
        display_tree = self.explorer.display_tree
        if can_count and controls.test_rows.isChecked() and display_tree and not display_tree.has_test_counts:
            self._count_test_rows()
        self._sync_selection()
        self._sync_decision_path()

    def _arrange(self) -> None:
        self._canvas_page = QWidget()
        canvas_layout = QVBoxLayout(self._canvas_page)
        canvas_layout.setContentsMargins(0, 0, 0, 0)
        canvas_layout.setSpacing(0)
        canvas_layout.addWidget(self.explorer, 1)
        canvas_layout.addWidget(self.legend)
        notice = QVBoxLayout()
        notice.setContentsMargins(8, 2, 8, 0)
        notice.addWidget(self.banner)
        self._pages = QStackedLayout()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.controls)
        column.addLayout(notice)
        column.addLayout(self._pages, 1)
        for page in (self._canvas_page, self.empty, self.text):
            self._pages.addWidget(page)

    def _connect(self) -> None:
        controls, explorer = self.controls, self.explorer
        self.workspace.opened.connect(self._reset)
        self.workspace.theme_changed.connect(controls.update_icons)
        explorer.node_selected.connect(self._select)
        explorer.redrawn.connect(self._on_redrawn)
        explorer.moved.connect(self._save)
        explorer.moved_by_user.connect(self._save)
        explorer.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        explorer.customContextMenuRequested.connect(self._show_menu)
        explorer.addActions([self.node_actions.prune, self.node_actions.copy_image])
        controls.slider.valueChanged.connect(lambda depth: explorer.expand(depth))
        controls.colour.activated.connect(self._set_colour_mode)
        controls.zoom_in.clicked.connect(lambda: explorer.zoom_by(1.25))
        controls.zoom_out.clicked.connect(lambda: explorer.zoom_by(0.8))
        controls.fit.clicked.connect(explorer.fit_all)
        controls.horizontal.clicked.connect(explorer.set_orientation)
        controls.text.clicked.connect(self._switch_text)
        controls.export.clicked.connect(self.node_actions.export_image.trigger)
        controls.reset_view.triggered.connect(explorer.reset_view)
        controls.expand_all.triggered.connect(lambda: explorer.expand(None))
        controls.show_pruned.triggered.connect(self._toggle_pruned_nodes)
        controls.test_rows.triggered.connect(self._count_test_rows)
        shortcut_context = Qt.ShortcutContext.WidgetWithChildrenShortcut
        QShortcut(QKeySequence.StandardKey.Find, self, controls.search.setFocus, context=shortcut_context)
        QShortcut(QKeySequence.StandardKey.Cancel, self, self._clear_highlights, context=shortcut_context)

    def _reset(self) -> None:
        saved = self._saved = load_view(self.workspace)
        self.explorer.clear()
        self.explorer.horizontal, self._rate_of, self._run_number = saved.across, saved.rate_of, None
        self.controls.search.clear()
        self.controls.show_pruned.setChecked(saved.shows_pruned)
        self.controls.test_rows.setChecked(saved.test_rows)
        self.controls.text.setChecked(saved.text)

    def _build_display_tree(self, test_counts: HeldOutCounts | None = None) -> DisplayTree:
        tree, run = self.selection.tree, self.workspace.run
        assert tree and run
        unpruned_tree = run.fit_result.unpruned_tree if self.controls.show_pruned.isChecked() else None
        return DisplayTree(tree, unpruned_tree, test_counts, is_model=run.model is tree)

    def _show_tree(self, tree: Tree, run_number: int) -> None:
        """Show `tree`.

        An edit of the same run keeps the expansion and position; another run resets the view.
        """
        explorer, old, saved = self.explorer, self.explorer.display_tree, self._saved
        same_run = run_number == self._run_number
        self._saved, self._run_number = None, run_number
        self.workspace.stop_job(_COUNT_CHANNEL)
        classes = () if tree.schema.is_regression else tree.schema.classes
        assert self.workspace.run
        run_style = create_run_style(self.workspace.run)
        default_class = None if self._rate_of == "" else run_style.rate_class
        rate_of = classes.index(self._rate_of) if self._rate_of in classes else default_class
        self.controls.list_classes(tree.schema, rate_of)
        explorer.display_tree = None
        self.legend.reserve_height(tree.schema)
        explorer.drawing_style = replace(
            explorer.drawing_style, rate_class=rate_of, leaf_names=run_style.leaf_names
        )
        explorer.display_tree, explorer.selected = self._build_display_tree(), self.workspace.selected_node
        if saved and (saved.run, saved.n_nodes) == (run_number, len(tree.nodes)):
            explorer.restore(saved)
        elif old and same_run:
            explorer.update_after_edit(old)
        else:
            explorer.reset_view()
        self.search.search()

    def _update_leaf_names(self) -> None:
        explorer, run = self.explorer, self.workspace.run
        if run and explorer.is_showing(run.display_tree):
            leaf_names = create_run_style(run).leaf_names
            if leaf_names != explorer.drawing_style.leaf_names:
                explorer.drawing_style = replace(explorer.drawing_style, leaf_names=leaf_names)
                explorer.refresh_style()

    def _update_banner(self) -> None:
        run, case = self.workspace.run, self.selection.case
        rules = run is not None and run.model is not self.selection.tree
        lines = ["The rules in the Rules tab decide. This is the tree they came from."] * rules
        if case:
            subject = "the what-if case" if case.table_row is None else f"row {case.table_row + 1:,}"
            lines.append(f"The path of {subject} is lit.")
        text = "" if self.controls.text.isChecked() else " ".join(lines)
        self.banner.set_message(
            text, button="Clear" if case else "", action=lambda: self.selection.set_case(None)
        )

    def _sync_selection(self) -> None:
        node, explorer = self.workspace.selected_node, self.explorer
        if node != self._get_node_for_key(explorer.selected):
            explorer.reveal([] if node is None else [node], node)

    def _sync_decision_path(self) -> None:
        """Highlight the traced sample's path. A new sample also selects the node at which it stops."""
        case, tree, explorer = self.selection.case, self.selection.tree, self.explorer
        is_new, self._highlighted_case = case is not self._highlighted_case, case
        explorer.decision_path = decision_path = (
            trace_decision_path(tree, case.values) if case and tree else {}
        )
        explorer.update()
        if decision_path and tree and is_new:
            internal_nodes = {int(tree.nodes.parent[node]) for node in decision_path}
            terminal_nodes = sorted(
                decision_path.keys() - internal_nodes, key=lambda node: -decision_path[node]
            )[:_MAX_REVEALED_LEAVES]
            explorer.reveal(terminal_nodes, terminal_nodes[0])
            self._select(terminal_nodes[0])

    def _get_node_for_key(self, key: int | None) -> int | None:
        """Return the tree node for `key`; for a pruned node, its nearest unpruned ancestor."""
        display_tree = self.explorer.display_tree
        if key is None or display_tree is None:
            return None
        return next(
            ancestor
            for ancestor in reversed(display_tree.get_path(key))
            if not display_tree.is_pruned_node(ancestor)
        )

    def _select(self, key: int | None) -> None:
        if self.explorer.is_showing(self.selection.tree):
            self.workspace.select_node(self._get_node_for_key(key))

    def _on_redrawn(self) -> None:
        if drawing := self.explorer.drawing:
            display_tree = drawing.display_tree
            max_depth = (
                max(len(display_tree.tree.nodes.levels), len(display_tree.unpruned_tree.nodes.levels)) - 1
            )
            self.controls.show_depth(len(display_tree.get_path(drawing.keys[-1])) - 1, max_depth)
            self.controls.horizontal.setChecked(drawing.style.horizontal)
            self.legend.set_drawing(drawing)
            self.selection.drawing = drawing
            self._save()

    def _save(self) -> None:
        explorer, controls = self.explorer, self.controls
        run = self.workspace.run
        if run is None or explorer.display_tree is None or self._run_number is None:
            return
        # While another experiment opens, a resize can still redraw the previous one's tree.
        if not explorer.is_showing(run.display_tree):
            return
        view = TreeViewState(
            explorer.horizontal,
            self._rate_of,
            controls.show_pruned.isChecked(),
            controls.test_rows.isChecked(),
            controls.text.isChecked(),
        )
        if not explorer.auto_fit:
            middle = explorer.to_drawing(explorer.get_centre())
            view = replace(
                view,
                run=self._run_number,
                n_nodes=explorer.display_tree.n_nodes,
                drawn_across=explorer.drawing_style.horizontal,
                flat=explorer.drawing_style.flat,
                unfolded=list(explorer.expanded),
                x=middle.x(),
                y=middle.y(),
                zoom=float(explorer.zoom),
            )
        save_view(self.workspace, view)

    def _set_colour_mode(self, index: int) -> None:
        assert self.selection.tree
        self._rate_of = self.selection.tree.schema.classes[index - 1] if index else ""
        self.explorer.drawing_style = replace(
            self.explorer.drawing_style, rate_class=index - 1 if index else None
        )
        self.explorer.refresh_style()

    def _switch_text(self) -> None:
        self.refresh()
        self._save()

    def _toggle_pruned_nodes(self) -> None:
        explorer = self.explorer
        if explorer.display_tree:
            explorer.set_display_tree(
                self._build_display_tree(explorer.display_tree.test_counts), expand_pruned=True
            )

    def _count_test_rows(self) -> None:
        workspace, tree = self.workspace, self.selection.tree
        experiment, run, dataset = workspace.experiment, workspace.run, workspace.run_dataset

        def show_result(counts: HeldOutCounts | None) -> None:
            if self.explorer.is_showing(tree) and self.selection.tree is tree:
                self.explorer.set_display_tree(self._build_display_tree(counts))

        if not (experiment and run and dataset and tree and self.controls.test_rows.isChecked()):
            workspace.stop_job(_COUNT_CHANNEL)
            show_result(None)
        elif not workspace.is_running(_COUNT_CHANNEL):
            count = partial(count_test_rows, run, experiment.source, dataset, tree)
            workspace.start_job(
                _COUNT_CHANNEL, lambda _: count(), show_result, "Counting test rows", self._on_count_failed
            )

    def _on_count_failed(self, error: Exception) -> None:
        self.controls.test_rows.setChecked(False)
        self.workspace.report_error(error)

    def _clear_highlights(self) -> None:
        self.controls.search.clear()
        self.selection.set_case(None)
        self.explorer.setFocus()

    def _show_menu(self, point: QPoint) -> None:
        explorer = self.explorer
        if (key := explorer.get_key_at(QPointF(point))) is not None:
            explorer.select(key)
        key = explorer.selected or 0
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if explorer.display_tree and explorer.display_tree.get_children(key):
            menu.addAction("Collapse" if key in explorer.expanded else "Expand", lambda: explorer.toggle(key))
            menu.addAction("Expand the subtree", lambda: explorer.expand(None, key))
        self.node_actions.fill(menu)
        menu.popup(explorer.mapToGlobal(point))
