"""How quickly the window answers: python -m tests.benchmarks.window [launch] [cost] [memory] [large [ROWS]]

With no argument, all parts run. With no display, Qt paints offscreen. A stall is the longest time between two
turns of the window's event loop. "First launch" uses an empty kernel cache (on Linux).
"""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAUNCHES = 3


def print_metric(name, figure, target=""):
    print(f"{name:<58}{figure:>12}   {target}", flush=True)


def wait_until(condition):
    """Turn the event loop until the condition holds. Returns the longest stall."""
    from PySide6.QtWidgets import QApplication

    longest, last = 0.0, time.perf_counter()
    while True:
        QApplication.processEvents()
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
        if condition():
            return longest
        time.sleep(0.001)


def has_tree(window, with_metrics=True):
    """Painted."""
    run, tab = window.workspace.run, window.workspace.run and window.main_layout.panes["Tree"].built_panel
    ready = tab and (run.evaluation or not with_metrics) and not window.workspace.is_stale
    displayed = bool(ready and tab.explorer.is_showing(run.model))
    if displayed:
        wait_until(lambda: True)
    return displayed


def report_launch_milestones():
    """In a fresh process, by the command's own route. Prints the time of each milestone."""
    from workbench.cli.main import configure_process

    configure_process()
    from PySide6.QtCore import QEventLoop, QTimer

    from workbench.gui.app import open_window

    def run_event_loop_until(condition):
        """In Qt's own loop, since polling from Python would slow the imports and the compiler."""
        loop = QEventLoop()
        timer = QTimer(loop, interval=20, timeout=lambda: condition() and loop.quit())
        timer.start()
        loop.exec()
        timer.stop()
        print(time.time(), flush=True)

    window = open_window()
    print(time.time())
    window.welcome.samples["credit-g"].click()
    run_event_loop_until(lambda: has_tree(window, with_metrics=False))
    run_event_loop_until(lambda: has_tree(window))
    os._exit(0)


def measure_launch(**environment):
    start_time = time.time()
    command = [
        sys.executable,
        "-c",
        "from tests.benchmarks.window import report_launch_milestones; report_launch_milestones()",
    ]
    output = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)
    return [float(line) - start_time for line in output.stdout.split()]


def benchmark_launch(directory):
    measure_launch()
    launches = [measure_launch() for _ in range(LAUNCHES)]
    window, tree, figures = map(statistics.median, zip(*launches, strict=True))
    print_metric("launch to window", f"{window:.2f} s", "1 s")
    print_metric("launch to the first tree", f"{tree:.2f} s", "3 s")
    print_metric("launch to its 10-fold figures", f"{figures:.2f} s")
    first_tree = measure_launch(XDG_CACHE_HOME=str(directory / "cache"))[1]
    print_metric("first launch to the first tree, compiling", f"{first_tree:.1f} s", "20 s")


def open_german_credit(window):
    from tests.support.gui import open_sample

    open_sample(window.workspace, "credit-g", "c45")
    numbers = window.main_layout.setup.matrix.numbers

    def set_cost(cost):
        start_time = time.perf_counter()
        numbers.setData(numbers.index(1, 0), cost)
        wait_until(lambda: has_tree(window))
        seconds = time.perf_counter() - start_time
        wait_until(lambda: not window.workspace.is_busy)
        return seconds

    return set_cost


def benchmark_cost(window):
    change_cost = open_german_credit(window)
    seconds = [change_cost(2.1 + step / 4) for step in range(25)]
    print_metric(
        "cost cell to tree and 10-fold result, median",
        f"{statistics.median(seconds) * 1000:.0f} ms",
        "150 ms",
    )
    print_metric("the same, slowest of 25", f"{max(seconds) * 1000:.0f} ms")


def benchmark_memory(window):
    def get_resident_mb():
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    for outcome in ("deleted", "kept"):
        change_cost, workspace, sizes = open_german_credit(window), window.workspace, []
        # The first hundred runs pay for what is loaded once, such as the autosave's libraries.
        for step in range(301):
            change_cost(3.001 + step / 100)
            if outcome == "deleted":
                workspace.delete_run(workspace.experiment.runs[0].number)
                workspace.session.history.undo_stack.clear()
            if step in (100, 300):
                sizes.append(get_resident_mb())
        print_metric(
            f"memory before and after 200 more runs, all {outcome}", f"{sizes[0]:.0f}, {sizes[1]:.0f} MB"
        )


def write_table(path, n_rows):
    """Twelve numeric and seven nominal inputs. The class follows four of them, with noise."""
    import numpy as np
    import pandas as pd
    from pyarrow import Table, csv

    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"amount{n}": random.normal(0, 1, n_rows).round(3) for n in range(12)})
    for n, size in enumerate((2, 3, 5, 8, 12, 40, 300)):
        frame[f"kind{n}"] = pd.Categorical.from_codes(
            random.integers(0, size, n_rows), [f"k{v}" for v in range(size)]
        )
    lean = (
        frame.amount0 + frame.amount1 * frame.amount2 + (frame.kind2 == "k1") + random.normal(0, 0.5, n_rows)
    )
    frame["class"] = np.where(lean > 0.8, "bad", "good")
    csv.write_csv(Table.from_pandas(frame), path)


def benchmark_large(window, directory, n_rows):
    from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
    from workbench.gui.widgets import dialogs
    from workbench.learning.settings import Settings
    from workbench.table.recipe.steps import RenameColumn

    workspace, saved = window.workspace, directory / "large.workbench"
    dialogs.ask_save_path = lambda *_: saved
    write_table(table := directory / "large.csv", n_rows)
    workspace.set_live(False)

    def measure_stall(name, action):
        start_time = time.perf_counter()
        action()
        longest = max(
            time.perf_counter() - start_time,
            wait_until(lambda: not workspace.is_busy),
            wait_until(lambda: True),
        )
        print_metric(
            f"stall: {name} ({time.perf_counter() - start_time:.1f} s in all)",
            f"{longest * 1000:.0f} ms",
            "100 ms",
        )

    def measure_cancel_latency(name, stop, after):
        workspace.start_run()
        until = time.perf_counter() + after
        wait_until(lambda: time.perf_counter() > until)
        assert workspace.is_running("run"), "The run was over before it could be stopped."
        start_time = time.perf_counter()
        stop()
        workspace.jobs.wait(600, "run")
        print_metric(
            f"{name} {after:g} s into a run, until its thread ends",
            f"{(time.perf_counter() - start_time) * 1000:.0f} ms",
            "250 ms",
        )

    measure_stall(f"open {n_rows:,} rows", lambda: workspace.open(table))
    measure_stall("another target", lambda: window.main_layout.setup.table.target.setCurrentText("kind1"))
    measure_stall("undo", workspace.undo)
    renamed = workspace.experiment.config.recipe.append_steps(RenameColumn("amount0", "income"))
    measure_stall(
        "rename a column", lambda: workspace.edit_config("Rename", recipe=renamed, settings=Settings("c45"))
    )
    for after in (0.2, 1, 2.5):
        measure_cancel_latency("Stop", workspace.stop_job, after * n_rows / 1e6)
    workspace.edit_config("Hold out", validation_plan=ValidationPlan(ValidationMethod.HOLDOUT))
    measure_stall("run c45", workspace.start_run)
    for name in ("Tree", "Rules", "Evaluation", "Data", "Tree"):
        measure_stall(f"show {name}", lambda name=name: window.show_tab(name))
    measure_stall("select a node", lambda: workspace.select_node(1))
    measure_stall(
        "edit the tree",
        lambda: workspace.update_run(
            workspace.run.number, "Edit", edited_tree=workspace.run.fit_result.unpruned_tree
        ),
    )
    measure_stall("save", window.document.save)
    measure_stall("reopen", lambda: workspace.open(saved))
    measure_cancel_latency("Close", window.close, n_rows / 1e6)


def main(arguments):
    parts = [word for word in arguments if not word.isdigit()] or ["launch", "cost", "memory", "large"]
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as name:
        os.environ["WORKBENCH_STATE"] = name
        if "launch" in parts:
            benchmark_launch(Path(name))
        from workbench.gui.app import open_window
        from workbench.gui.widgets import dialogs

        dialogs.ask_choice = lambda *_: "Don't save"
        window = open_window()
        window.showNormal()
        window.resize(1280, 720)
        window.workspace.error_shown.connect(print)
        wait_until(lambda: not window.workspace.is_busy)
        for part in (benchmark_cost, benchmark_memory):
            if part.__name__.removeprefix("benchmark_") in parts:
                part(window)
        if "large" in parts:
            benchmark_large(
                window, Path(name), next((int(word) for word in arguments if word.isdigit()), 1_000_000)
            )
        window.close()


if __name__ == "__main__":
    main(sys.argv[1:])
