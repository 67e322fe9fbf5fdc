"""The longest stalls of the Data tab: python -m tests.benchmarks.data_tab [ROWS]"""

import os
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.window import print_metric, wait_until, write_table


def measure_stalls(window, path):
    from workbench.gui.data.recipe_editing import add_steps
    from workbench.gui.data.rows_model import RowOrder
    from workbench.gui.data.tab import COLUMNS, ROWS
    from workbench.table.recipe.row_filter import FilterOperator, RowCondition
    from workbench.table.recipe.steps import RenameValues

    workspace = window.workspace
    workspace.set_live(False)
    workspace.open(path)
    wait_until(lambda: not workspace.is_busy)
    tab = window.open_tab("Data")
    wait_until(lambda: not workspace.is_busy)
    names, rows = [column.name for column in workspace.table.columns], tab.rows
    bar, above = rows.view.verticalScrollBar(), RowCondition("amount0", FilterOperator.GREATER, ("0",), 0.0)
    actions = {
        "sort numbers": lambda: rows.sort(RowOrder(names.index("amount0"), descending=False)),
        "sort categories": lambda: rows.sort(RowOrder(names.index("kind1"), descending=True)),
        "scroll to the middle": lambda: bar.setValue(bar.maximum() // 2),
        "select a row": lambda: rows.view.selectRow(bar.value() + 1),
        "filter": lambda: rows.add_condition(above),
        "leave those rows out": rows.leave_out.click,
        "list the columns": lambda: tab.show_page(COLUMNS),
        "merge values": lambda: add_steps(workspace, "Merge", RenameValues("kind2", {"k1": "k0"})),
        "undo": workspace.undo,
        "show the rows": lambda: tab.show_page(ROWS),
    }
    for name, action in actions.items():
        start_time = time.perf_counter()
        action()
        stalls = (
            time.perf_counter() - start_time,
            wait_until(lambda: not workspace.is_busy),
            wait_until(lambda: True),
        )
        print_metric(
            f"stall: {name} ({time.perf_counter() - start_time:.2f} s in all)",
            f"{max(stalls) * 1000:.0f} ms",
            "100 ms",
        )
    start_time = time.thread_time()
    for page in range(100):
        bar.setValue(page * bar.maximum() // 100)
        rows.view.viewport().repaint()
    print_metric("processor time to paint a page of rows", f"{(time.thread_time() - start_time) * 10:.1f} ms")


def main(n_rows):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as directory:
        os.environ["WORKBENCH_STATE"] = directory
        from workbench.gui.app import open_window

        write_table(path := Path(directory, "large.csv"), n_rows)
        window = open_window()
        window.resize(1280, 720)
        window.workspace.error_shown.connect(print)
        measure_stalls(window, path)
        window.workspace.modified = False
        window.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
