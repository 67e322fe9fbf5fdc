from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from tests.support.gui import open_sample, wait_until_idle
from workbench.figures.colours import get_class_colours, resolve_class_colours
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.exports.graphs import build_tree_graph
from workbench.gui.tree.class_colour_menu import ClassColourMenu
from workbench.gui.tree.tab import TreeTab
from workbench.learning.settings import Settings

CHOSEN = "#d01030"


def count_pixels(widget, colour):
    image, rgb = widget.grab().toImage(), QColor(colour).rgb()
    return sum(
        image.pixel(x, y) == rgb for x in range(0, image.width(), 3) for y in range(0, image.height(), 3)
    )


def test_chosen_colour_is_drawn_saved_inherited_and_undone(workspace, qtbot, monkeypatch, tmp_path):
    open_sample(workspace, "tennis", "id3")
    qtbot.addWidget(tab := TreeTab(workspace))
    tab.resize(700, 460)
    tab.show()
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor(CHOSEN))
    menu = tab.findChild(ClassColourMenu)
    menu.aboutToShow.emit()
    menu.actions()[1].trigger()
    wait_until_idle(workspace)
    assert count_pixels(tab, CHOSEN) > 50 > count_pixels(tab, get_class_colours(2)[1])

    workspace.session.edit_config("Method", settings=Settings("c45"))
    workspace.start_run()
    wait_until_idle(workspace)
    save_experiment(workspace.experiment, tmp_path / "saved.workbench")
    run = load_experiment(tmp_path / "saved.workbench").run
    assert (run.number, resolve_class_colours(run.evaluation)) == (2, (get_class_colours(2)[0], CHOSEN))
    assert CHOSEN in dict(build_tree_graph(run.model).nodes(data="colour")).values()

    workspace.undo()
    workspace.undo()
    wait_until_idle(workspace)
    assert count_pixels(tab, CHOSEN) == 0
