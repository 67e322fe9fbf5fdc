"""Imports and kernel compilation that run on worker threads after the window is shown.

The window, the welcome page and the workspace therefore import other modules only inside functions.
"""

import subprocess
import time
from collections.abc import Callable

from workbench.base.progress import Progress
from workbench.gui.lazy_imports import IMPORT_LOCK, import_experiment_archive, import_learning
from workbench.gui.main_window.lazy_pane import TABS, import_inspector
from workbench.gui.main_window.window import import_main_layout

_TIMEOUT_SECONDS = 5
_compile_processes: "list[subprocess.Popen[bytes]]" = []


def warm_up(progress: Progress, has_foreground_job: Callable[[], bool]) -> None:
    """Import modules and compile kernels in advance, in the order in which they are first needed."""
    progress.report(0, "Loading libraries")
    # One lock for both, so that a table cannot finish opening before the panels that show it are imported.
    with IMPORT_LOCK:
        import_learning()
        import_main_layout()
    from workbench.learning.presets import DEFAULT_PRESET
    from workbench.learning.settings import Settings
    from workbench.services.precompilation import run_sample, start_background_compilation

    def wait_for_foreground_jobs() -> None:
        """Block until no user job is active, or for `_TIMEOUT_SECONDS`, because warm-up holds the GIL."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while has_foreground_job() and time.monotonic() < deadline:
            time.sleep(0.05)

    TABS["Tree"]()
    import_inspector()
    progress.report(0.3, "Compiling the learner, which is slow only on the first launch")
    wait_for_foreground_jobs()
    run_sample("iris", Settings(DEFAULT_PRESET), progress)
    progress.report(0.7, "Loading the views")
    wait_for_foreground_jobs()
    for import_tab in TABS.values():
        import_tab()
    import_experiment_archive()
    if process := start_background_compilation():
        _compile_processes.append(process)


def stop_background_compilation() -> None:
    """End the child process of `warm_up`. The kernels that it has compiled stay in the cache."""
    for process in _compile_processes:
        process.terminate()
        process.wait()
