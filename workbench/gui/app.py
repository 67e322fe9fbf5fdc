"""Application start-up: the QApplication, the main window and the exception hook."""

import gc
import logging.handlers
import os
import signal
import sys
from functools import partial
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt, QTimer
from PySide6.QtWidgets import QApplication

from workbench.base.assets import APPLICATION_ID
from workbench.gui import preferences
from workbench.gui.main_window.window import MainWindow
from workbench.gui.startup import stop_background_compilation, warm_up
from workbench.gui.widgets.icons import load_application_icon
from workbench.gui.workspace import Workspace
from workbench.gui.workspace_base import LOG


def launch(path: Path | None = None) -> int:
    """Show the main window, open the table or experiment at `path` if given, and return the exit status."""
    window = open_window(path)
    # Qt's event loop hides Ctrl+C from Python. The autosave file is kept, as after a crash.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    status = QApplication.exec()
    stop_background_compilation()
    if not window.workspace.jobs.wait(0.5):
        # Compiling cannot be interrupted, and Python would wait for it. Everything is written by now.
        logging.shutdown()
        os._exit(status)
    return status


def open_window(path: Path | None = None) -> MainWindow:
    application = QApplication.instance() or QApplication(sys.argv[:1])
    assert isinstance(application, QApplication)
    application.setApplicationName("Tree Workbench")
    _set_application_id()
    application.setWindowIcon(load_application_icon())
    # Each call into Qt releases the GIL to a busy worker thread and waits this long to reacquire it.
    sys.setswitchinterval(0.0002)
    _collect_garbage_on_this_thread(application)
    workspace = Workspace()
    install_exception_hook(workspace)
    window = MainWindow(workspace)
    # On a small screen the title bar would push the status bar off the bottom.
    if window.height() >= window.screen().availableSize().height():
        window.setWindowState(Qt.WindowState.WindowMaximized)
    window.show()

    def start_warm_up() -> None:
        work = partial(warm_up, has_foreground_job=lambda: len(workspace.jobs.active) > 1)
        workspace.start_job(
            "warm-up", work, lambda _: window.prebuild_panels(), "Getting ready", uncancellable=True
        )
        if path:
            window.document.open(path)

    # After the first paint, which the imports would otherwise slow.
    application.processEvents()
    QTimer.singleShot(0, window, start_warm_up)
    return window


def _set_application_id() -> None:
    """Make the task bar match the window to its launcher, and not to Python."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(APPLICATION_ID)
    elif QStandardPaths.locate(
        QStandardPaths.StandardLocation.ApplicationsLocation, f"{APPLICATION_ID}.desktop"
    ):
        QApplication.setDesktopFileName(APPLICATION_ID)


def install_exception_hook(workspace: Workspace) -> None:
    """Send uncaught exceptions to the log file and the message bar, leaving the experiment open."""
    log = logging.handlers.RotatingFileHandler(
        preferences.get_log_path(), maxBytes=1_000_000, backupCount=1, encoding="utf-8", delay=True
    )
    log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    LOG.addHandler(log)
    sys.excepthook = lambda _kind, error, _trace: workspace.report_error(error)


def _collect_garbage_on_this_thread(application: QApplication) -> None:
    """Replace automatic garbage collection with a timer on the GUI thread.

    Python collects on whichever thread allocates, and Qt crashes if a worker thread destroys its objects.
    """

    n_modules = 0

    def collect_garbage() -> None:
        nonlocal n_modules
        counts, thresholds = gc.get_count(), gc.get_threshold()
        if len(sys.modules) != n_modules:
            # Imported modules are never freed, and scanning their objects would block the GUI thread.
            n_modules = len(sys.modules)
            gc.freeze()
        elif counts[0] > thresholds[0]:
            gc.collect(2 if counts[2] > thresholds[2] else 1 if counts[1] > thresholds[1] else 0)

    gc.disable()
    timer = QTimer(application, interval=250)
    timer.timeout.connect(collect_garbage)
    timer.start()
