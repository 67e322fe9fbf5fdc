"""How quickly the Tree tab shows, unfolds and pans large trees: python -m tests.benchmarks.viewer

The trees are grown by ID3 on seeded noise. The tab is 1280 x 720, on the offscreen platform unless
QT_QPA_PLATFORM says otherwise. --rows sets the size of the largest table, or 0 leaves it out.
"""

import argparse
import gc
import os
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QApplication

from tests.support.frames import make_table
from tests.support.gui import wait_until_idle
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_config import RunConfig
from workbench.figures.tree.painting import get_box_rect
from workbench.gui.theme import apply_theme
from workbench.gui.tree.tab import TreeTab
from workbench.gui.workspace import Workspace
from workbench.learning.settings import Settings
from workbench.table.source import Source

FRAMES = 240


def create_experiment(n_rows, seed=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({f"measure_{number}": random.normal(50, 20, n_rows).round(1) for number in range(8)})
    frame["region"] = pd.Categorical.from_codes(random.integers(0, 3, n_rows), ["north", "south", "overseas"])
    signal = frame.measure_0 + frame.measure_1 + random.normal(0, 20, n_rows)
    frame["outcome"] = pd.Categorical.from_codes((signal > 100).astype(int), ["declined", "approved"])
    source = Source(make_table(frame, "outcome"), "noise")
    return run_experiment(Experiment(source, RunConfig(settings=Settings("id3"))), with_evaluation=False)


def measure_paint_latency(workspace, tab, action):
    """The time until the action's result is painted, and the longest that the window's thread was held."""
    start = last = time.perf_counter()
    action()
    longest = 0
    while True:
        QApplication.processEvents()
        waiting = workspace.is_running("tree drawing")
        if not waiting:
            tab.repaint()
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
        if not waiting:
            return f"{(last - start) * 1000:.0f} ms (longest stall {longest * 1000:.0f} ms)"
        time.sleep(0.001)


def measure_panning(explorer, zoom):
    """A quick drag, 24 pixels a frame, through the most crowded level."""
    drawing = explorer.drawing
    bend_positions, counts = np.unique(drawing.bend_positions, return_counts=True)
    densest_indices = np.flatnonzero(drawing.bend_positions == bend_positions[counts.argmax()])
    explorer.position_view(
        get_box_rect(drawing, densest_indices[len(densest_indices) // 2]).center(),
        explorer.get_centre(),
        zoom,
    )
    explorer.repaint()
    times = []
    for frame in range(FRAMES):
        start = time.perf_counter()
        explorer.pan(QPointF(-24, 4 if frame % 80 < 40 else -4))
        QApplication.processEvents()
        times.append((time.perf_counter() - start) * 1000)
    return f"{1000 / np.mean(times):.0f} frames a second (95 % within {np.quantile(times, 0.95):.1f} ms)"


def measure_rerun(workspace, tab, n_rows):
    """Another run of the same table arrives, as after a change of costs."""
    experiment = workspace.experiment
    other = replace(create_experiment(n_rows, seed=2).run, number=experiment.next_run_number)
    show = partial(workspace.update, runs=(*experiment.runs, other), current=other.number)
    print("  another run:", measure_paint_latency(workspace, tab, show))


def measure_viewer(workspace, tab, n_rows, unfold):
    experiment = create_experiment(n_rows)
    tree = experiment.run.model
    print(f"{len(tree.nodes):,} nodes, {tree.n_leaves:,} leaves, from {n_rows:,} rows")
    print(
        "  first view:", measure_paint_latency(workspace, tab, lambda: workspace.open_experiment(experiment))
    )
    wait_until_idle(workspace)
    if unfold:
        print(
            "  unfolding everything:", measure_paint_latency(workspace, tab, tab.controls.expand_all.trigger)
        )
        assert len(tab.explorer.drawing.keys) == len(tree.nodes)
        for zoom in (1, 0.4, 0.1, 0.02):
            print(f"  panning at {zoom:.0%}:", measure_panning(tab.explorer, zoom))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    largest = parser.parse_args().rows
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    gc.disable()  # As in the window, which collects when it is idle.
    apply_theme(dark=False)
    workspace = Workspace()
    workspace.live = False
    tab = TreeTab(workspace)
    tab.resize(1280, 720)
    tab.show()
    application.processEvents()
    measure_viewer(workspace, tab, 680, unfold=False)
    measure_rerun(workspace, tab, 680)
    measure_viewer(workspace, tab, 37_000, unfold=True)
    if largest:
        measure_viewer(workspace, tab, largest, unfold=False)


if __name__ == "__main__":
    main()
