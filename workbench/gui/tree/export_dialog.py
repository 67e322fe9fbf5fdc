"""The tree image export dialog, with a preview."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QVBoxLayout,
    QWidget,
)

from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import TreeDrawing, create_run_style
from workbench.figures.tree.export import (
    choose_page_drawing,
    expand_all,
    fit_drawing_to_page,
    render_tree_image,
    save_tree_image,
)
from workbench.figures.tree.options import PAGES
from workbench.figures.tree.preview import ImagePreview, render_preview
from workbench.gui.tree.export_form import ExportScope, ImageExportForm
from workbench.gui.tree.selection import TreeSelection
from workbench.gui.widgets import dialogs
from workbench.gui.widgets.text import Label, describe_control
from workbench.gui.workspace import Workspace

_PREVIEW_CHANNEL = "image preview"
_PREVIEW_SIZE = (560, 400)
# Above this many leaves, pruned ones included, the default scope is the expanded nodes.
_MAX_WHOLE_TREE_LEAVES = 60


def export_image(workspace: Workspace, parent: QWidget | None) -> "ImageExportDialog | None":
    if TreeSelection.get_instance(workspace).tree is None:
        workspace.show_error("There is no tree to export yet.")
        return None
    dialog = ImageExportDialog(workspace, parent)
    dialog.open()
    return dialog


def copy_displayed_image(workspace: Workspace) -> None:
    if drawing := TreeSelection.get_instance(workspace).drawing:
        _copy_image(workspace, lambda: render_tree_image(drawing))


def _copy_image(workspace: Workspace, render: Callable[[], QImage]) -> None:
    def on_done(image: QImage) -> None:
        QApplication.clipboard().setImage(image)
        workspace.show_message("Copied the image")

    workspace.start_job("copy image", lambda _: render(), on_done, "Drawing the tree")


class ImageExportDialog(QDialog):
    def __init__(self, workspace: Workspace, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the tree as an image")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        selection = TreeSelection.get_instance(workspace)
        assert selection.tree and workspace.experiment and workspace.run
        self._workspace, self._source, self._node = workspace, workspace.experiment.source, selection.node
        self._displayed_drawing = (
            selection.drawing
            if selection.drawing and selection.drawing.display_tree.tree is selection.tree
            else None
        )
        self._display_tree = (
            self._displayed_drawing.display_tree
            if self._displayed_drawing
            else DisplayTree(selection.tree, is_model=workspace.run.model is selection.tree)
        )
        self._run_style = create_run_style(workspace.run)
        title = f"{Path(self._source.name).stem}: predicting {selection.tree.schema.target}"
        title += "" if workspace.run.model is selection.tree else " (the tree before rules)"
        self.form = ImageExportForm(
            title, horizontal=bool(self._displayed_drawing and self._displayed_drawing.style.horizontal)
        )
        self.form.set_scope_enabled(ExportScope.EXPANDED, self._displayed_drawing is not None)
        self.form.set_scope_enabled(ExportScope.SUBTREE, self._node != 0)
        if (
            self._displayed_drawing
            and max(selection.tree.n_leaves, self._display_tree.unpruned_tree.n_leaves)
            > _MAX_WHOLE_TREE_LEAVES
        ):
            self.form.set_scope(ExportScope.EXPANDED)

        self.preview_label = describe_control(QLabel(alignment=Qt.AlignmentFlag.AlignCenter), "Preview")
        self.preview_label.setFixedSize(*_PREVIEW_SIZE)
        self.note_label = Label(tone="muted", wrap=True)
        self.note_label.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.note_label.setAlignment(Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.copy = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        self.save = buttons.addButton("Save…", QDialogButtonBox.ButtonRole.AcceptRole)
        left, right = QVBoxLayout(), QVBoxLayout()
        left.addWidget(self.preview_label)
        left.addWidget(self.note_label, 1)
        right.addWidget(self.form, 1)
        right.addWidget(buttons)
        row = QHBoxLayout(self)
        row.setContentsMargins(14, 14, 14, 14)
        row.setSpacing(16)
        row.addLayout(left)
        row.addLayout(right)

        self._drawing_cache: dict[tuple[ExportScope, bool | None, str | None], TreeDrawing] = {}
        self.form.changed.connect(self._start_preview)
        self.copy.clicked.connect(self._copy)
        self.save.clicked.connect(self._save)
        buttons.rejected.connect(self.reject)
        self.finished.connect(lambda: workspace.stop_job(_PREVIEW_CHANNEL))
        self._start_preview()

    def _make_drawing_factory(self) -> Callable[[], TreeDrawing]:
        """Return a function that builds the drawing on a worker thread.

        It holds no reference to the dialog.
        """
        scope, options = self.form.get_scope(), self.form.get_options()
        display_tree, displayed, cache = self._display_tree, self._displayed_drawing, self._drawing_cache
        style = replace(
            displayed.style if displayed else self._run_style,
            root=self._node if scope is ExportScope.SUBTREE else 0,
        )
        cache_key = (scope, options.across, options.page)

        def get_drawing() -> TreeDrawing:
            if cache_key in cache:
                return cache[cache_key]
            if scope is ExportScope.LEGIBLE:
                cache[cache_key] = fit_drawing_to_page(
                    display_tree, style, PAGES[options.page or "slide"], options.across
                )
            elif displayed and scope is ExportScope.EXPANDED:
                cache[cache_key] = choose_page_drawing(display_tree, displayed.expanded, style, options)
            else:
                cache[cache_key] = choose_page_drawing(
                    display_tree, expand_all(display_tree, style.root), style, options
                )
            return cache[cache_key]

        return get_drawing

    def _start_preview(self) -> None:
        get_drawing, options, suffix = (
            self._make_drawing_factory(),
            self.form.get_options(),
            self.form.get_suffix(),
        )
        size = [round((side - 2) * self.devicePixelRatio()) for side in _PREVIEW_SIZE]
        self._workspace.start_job(
            _PREVIEW_CHANNEL,
            lambda _: render_preview(get_drawing(), options, suffix, *size),
            self._show,
            on_failure=self._show_error,
        )

    def _show(self, result: ImagePreview) -> None:
        pixmap = QPixmap.fromImage(result.image)
        pixmap.setDevicePixelRatio(self.devicePixelRatio())
        self.preview_label.setPixmap(pixmap)
        self.note_label.set_message(
            result.error_message or result.description,
            "error" if result.error_message else "warning" if result.is_text_too_small else "muted",
        )
        self.save.setEnabled(not result.error_message)
        self.copy.setEnabled(
            not self.form.get_options().tiled
            and not (result.error_message and self.form.get_suffix() == ".png")
        )

    def _show_error(self, error: Exception) -> None:
        self.preview_label.clear()
        self.note_label.set_message(str(error), "error")
        self.save.setEnabled(False)
        self.copy.setEnabled(False)

    def _copy(self) -> None:
        get_drawing, options = self._make_drawing_factory(), self.form.get_options()
        _copy_image(self._workspace, lambda: render_tree_image(get_drawing(), options))
        self.accept()

    def _save(self) -> None:
        get_drawing, source = self._make_drawing_factory(), self._source
        options, suffix = self.form.get_options(), self.form.get_suffix()
        name = f"{Path(source.name).stem} tree{suffix}"
        path = dialogs.ask_save_path(self, "Save the image", name, {suffix[1:].upper(): (suffix,)})
        if path is None:
            return

        self._workspace.start_export(
            path, lambda progress: save_tree_image(get_drawing(), path, options, progress)
        )
        self.accept()
