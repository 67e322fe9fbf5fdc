from xml.etree import ElementTree

from PySide6.QtWidgets import QApplication

from tests.support.gui import open_sample, wait_until_idle
from workbench.gui.theme import apply_theme
from workbench.gui.tree.export_dialog import export_image
from workbench.gui.tree.export_form import ExportScope


def export_svg_texts(panels, answers, path, part):
    dialog = export_image(panels.workspace, panels)
    dialog.form.format.setCurrentText("SVG")
    dialog.form.set_scope(part)
    dialog.form.title.setText("Title")
    wait_until_idle(panels.workspace)
    assert not dialog.preview_label.pixmap().isNull()
    answers.paths.append(path)
    panels.click(dialog.save)
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_a_small_tree_with_many_pruned_nodes_starts_as_what_is_unfolded(panels, workspace):
    open_sample(workspace, "credit-g", "id3", pruning="mdl")
    panels.trigger(panels.controls.show_pruned)
    dialog = export_image(workspace, panels)
    assert dialog.form.get_scope() is ExportScope.EXPANDED
    dialog.reject()


def test_the_whole_tree_what_is_unfolded_or_a_subtree(panels, workspace, answers, tmp_path):
    open_sample(workspace, "tennis", "id3")
    panels.explorer.toggle(2)
    whole, unfolded, subtree, legible = (
        set(export_svg_texts(panels, answers, tmp_path / "a.svg", part)) for part in ExportScope
    )
    assert {"Title", "weak", "normal"} <= whole
    assert (whole - unfolded, unfolded - whole) == (
        {"wind", "wind?", "weak", "strong", "2", "3"},
        {"+2 leaves"},
    )
    assert legible == whole
    assert "weak" in subtree
    assert "sunny" not in subtree


def test_the_clipboard_gets_a_white_picture_in_dark_mode(panels, workspace):
    open_sample(workspace, "tennis", "id3")
    apply_theme(dark=True)
    panels.trigger(panels.tab.node_actions.copy_image)
    image = QApplication.clipboard().image()
    assert (image.width() > 600, image.pixelColor(0, 0).name()) == (True, "#ffffff")
    QApplication.clipboard().clear()


def test_a_size_that_cannot_be_written_offers_alternatives(panels, workspace):
    open_sample(workspace, "credit-g", "id3")
    dialog = export_image(workspace, panels)
    assert dialog.form.get_scope() is ExportScope.EXPANDED
    dialog.form.set_scope(ExportScope.WHOLE)
    dialog.form.dpi.setValue(1200)
    wait_until_idle(workspace)
    assert "tiled PDF" in dialog.note_label.text()
    assert not dialog.save.isEnabled()
    dialog.form.format.setCurrentText("PDF")
    dialog.form.direction.setCurrentText("Left to right")
    dialog.form.tiled.setChecked(True)
    wait_until_idle(workspace)
    assert "pages, each 21.0 × 29.7 cm" in dialog.note_label.text()
    assert dialog.save.isEnabled()
    dialog.reject()


def test_without_a_tree_there_is_a_message(panels, workspace):
    assert export_image(workspace, panels) is None
    assert workspace.errors == ["There is no tree to export yet."]
