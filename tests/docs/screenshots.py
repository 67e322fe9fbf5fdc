"""Regenerates the pictures in docs/images: `python -m tests.docs.screenshots`. It needs no display."""

import os
import tempfile
from pathlib import Path

from PIL import ImageOps, ImageQt

from tests.support.gui import open_sample, wait_until_idle
from workbench.formats.samples import load_sample
from workbench.gui.app import open_window
from workbench.gui.help.manual import SCREENSHOT_SCALE

IMAGE_DIRECTORY = Path(__file__).parents[2] / "docs" / "images"


def save_screenshot(window, name, widget):
    for _ in range(3):
        wait_until_idle(window.workspace)
    image = ImageQt.fromqimage(widget.grab().toImage()).convert("RGB")
    image = ImageOps.expand(image, SCREENSHOT_SCALE, fill="#c8ced6")
    image.save(IMAGE_DIRECTORY / f"{name}.png", optimize=True)


def show_tab(window, name, view=None):
    tab = window.open_tab(name)
    if view:
        tab.views.buttons[view].click()
    wait_until_idle(window.workspace)
    return tab


def capture_screenshots(window):
    workspace = window.workspace
    window.resize(1360, 800)
    workspace.open_experiment(load_sample("credit-g"))
    show_tab(window, "Tree")
    save_screenshot(window, "window", window)

    window.resize(1100, 660)
    views = window.main_layout.inspector.parentWidget()
    open_sample(workspace, "tennis", "id3")
    show_tab(window, "Tree").node_actions.reset_to_root.trigger()
    wait_until_idle(workspace)
    window.main_layout.inspector.get_panel().node_page.split.click()
    wait_until_idle(workspace)
    workspace.select_node(workspace.run.model.nodes.get_children(0)[-1])
    save_screenshot(window, "by-hand", views)

    open_sample(workspace, "credit-g", "id3")
    show_tab(window, "Curves", "Overfitting curve")
    save_screenshot(window, "overfitting", views)
    open_sample(workspace, "credit-g", "id3", pruning="mdl")
    show_tab(window, "Curves", "Pruning steps")
    save_screenshot(window, "pruning-steps", views)

    open_sample(workspace, "hypothyroid", "c45")
    tab = show_tab(window, "Compare")
    tab.menus["pruning"].none_button.click()
    tab.menus["missing"].all_button.click()
    tab.start_button.click()
    save_screenshot(window, "missing-values", views)

    window.resize(1280, 780)
    open_sample(workspace, "concrete", "auto", max_leaves=8)
    show_tab(window, "Tree")
    workspace.select_node(2)
    save_screenshot(window, "regression", views)


def main():
    with tempfile.TemporaryDirectory() as state:
        os.environ.update(
            QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR=str(SCREENSHOT_SCALE), WORKBENCH_STATE=state
        )
        window = open_window()
        window.showNormal()
        window.appearance.set_mode("Light")
        wait_until_idle(window.workspace)
        capture_screenshots(window)
        window.workspace.modified = False
        window.close()


if __name__ == "__main__":
    main()
