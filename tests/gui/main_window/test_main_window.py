import subprocess
import sys
from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLabel,
    QSlider,
    QWidget,
)

from tests.support.gui import open_sample
from tests.support.input_events import click_tab
from workbench.base.assets import get_asset_directory
from workbench.gui import theme
from workbench.gui.help.about import show_about
from workbench.gui.help.manual import show_manual
from workbench.gui.main_window.lazy_pane import TABS


def test_the_window_shows_before_the_heavy_libraries_load():
    script = (
        "import sys, workbench.cli.main; from workbench.gui.app import open_window; window = open_window()\n"
        "slow_modules = {'pandas', 'numba', 'matplotlib', 'scipy', 'pyarrow', 'pydantic'}\n"
        "print(window.isVisible(), *slow_modules & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert result.stdout.split() == ["True"], result.stderr


def test_every_tab_fits_a_small_screen_and_every_control_has_a_name(window, workspace):
    open_sample(workspace, "soybean")
    window.main_layout.setup.options.more.button.click()
    nameless = set()
    for name in TABS:
        click_tab(window, name)
        minimum = window.minimumSizeHint()
        assert minimum.width() <= 1280 and minimum.height() <= 660, name
        for widget in window.findChildren(QWidget):
            control = isinstance(widget, QComboBox | QAbstractSpinBox | QSlider | QAbstractItemView)
            control |= isinstance(widget, QAbstractButton) and not widget.text()
            own = not isinstance(widget, QHeaderView) and widget.focusPolicy() != Qt.FocusPolicy.NoFocus
            if control and own and widget.isVisible() and not widget.accessibleName():
                nameless.add((type(widget.parent()).__name__, type(widget).__name__))
    assert not nameless
    window_wide = [
        keys.toString()
        for action in window.findChildren(QAction)
        if action.shortcutContext() == Qt.ShortcutContext.WindowShortcut
        for keys in action.shortcuts()
    ]
    assert max(Counter(window_wide).values()) == 1


def test_the_theme_follows_the_system_unless_one_is_chosen(window, workspace, monkeypatch, qtbot):
    hints = QApplication.styleHints()
    monkeypatch.setattr(hints, "colorScheme", lambda: Qt.ColorScheme.Dark)
    with qtbot.waitSignal(workspace.theme_changed):
        hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert window.welcome.grab().toImage().pixelColor(3, 3).name() == theme.DARK.surface
    window.commands["Light"].trigger()
    assert window.welcome.grab().toImage().pixelColor(3, 3).name() == theme.LIGHT.surface


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_text_has_the_contrast_that_wcag_asks(colours):
    def compute_luminance(colour):
        parts = [part / 255 for part in bytes.fromhex(colour[1:])]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    for text_colour in (
        colours.text,
        colours.muted,
        colours.accent,
        colours.good,
        colours.warning,
        colours.error,
    ):
        for background in (colours.window, colours.surface):
            darker, lighter = sorted([compute_luminance(text_colour), compute_luminance(background)])
            assert lighter / darker >= 4.5


def test_the_manual_has_every_page_and_finds_words(window):
    manual = show_manual(window)
    assert manual.contents.count() == len(list(get_asset_directory("docs").glob("*.md"))) > 0
    manual.search.setText("autosave")
    assert manual.page.textCursor().selectedText().lower() == "autosave"
    manual.close()


def test_about_credits_the_samples(window):
    about = show_about(window)
    assert any("Hans Hofmann" in label.text() for label in about.findChildren(QLabel))
    assert not about.findChild(QLabel).pixmap().isNull()
    about.close()
