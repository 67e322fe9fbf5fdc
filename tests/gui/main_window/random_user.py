"""Random user actions that do not wait for running jobs, and the invariants checked after each."""

import random
import time
from collections import Counter

import numpy as np
from PySide6.QtWidgets import QApplication

from tests.support.input_events import get_summary_metrics
from workbench.experiment.pipeline import run_experiment as run_afresh
from workbench.gui.main_window.lazy_pane import TABS
from workbench.model.formatting import format_model
from workbench.text import summaries


class RandomUser:
    def __init__(self, window, answers, directory, seed):
        self.window, self.workspace, self.answers = window, window.workspace, answers
        self.path, self.random = directory / "impatient.workbench", random.Random(seed)
        self.pending_actions = []

    def get_action_weights(self):
        commands, pick = self.window.commands, self.random.choice
        return {
            self._set_random_option: 5,
            self._set_random_cost: 4,
            self._set_random_target: 1,
            self._use_random_run: 3,
            self._edit_tree: 1,
            self._open_other_source: 1,
            lambda: commands[pick(["undo", "undo", "redo"])].trigger(): 4,
            lambda: commands[pick(["run", "stop", "save", "live", "run"])].trigger(): 4,
            lambda: commands[pick(list(TABS))].trigger(): 3,
        }

    def perform_random_action(self):
        """Draw without replacement, so that every action comes up as often as its weight says."""
        pick = self.random.choice
        if not self.pending_actions:
            self.pending_actions = list(Counter(self.get_action_weights()).elements())
            self.random.shuffle(self.pending_actions)
        self.answers.paths.append(self.path)
        self.answers.choices.append(pick(["Save", "Don't save", "Cancel"]))
        action = self.pending_actions.pop()
        # pytest shows the printed sequence on failure.
        print(action.__name__, end=" ")
        action()
        self.check_invariants()
        until = time.monotonic() + pick([0, 0, 0.005, 0.04])
        while time.monotonic() < until:
            QApplication.processEvents()
            self.check_invariants()
            time.sleep(0.001)

    def check_invariants(self):
        """What looks current answers the settings that are on show."""
        workspace, run, setup = self.workspace, self.workspace.run, self.window.main_layout.setup
        config, panel = workspace.experiment.config, self.window.main_layout.summary_panel
        for key in ("pruning", "missing"):
            assert setup.options.fields[key].widget.currentData() == config.settings[key]
        if (
            config.cost_matrix
            and workspace.dataset
            and not workspace.is_preparing
            and setup.matrix.isVisible()
        ):
            expected_cells = config.cost_matrix.select_cells(setup.matrix.classes)
            assert list(map(list, setup.matrix.numbers.values)) == list(map(list, expected_cells))
        figures = get_summary_metrics(self.window)
        assert bool(figures) == (run is not None)
        if run is None:
            return
        assert panel.metric_views[0].isEnabledTo(panel) == (run.config == config)
        assert figures.get("Leaves", figures.get("Rules")) == f"{run.model.n_leaves:,}"
        if run.evaluation is None and not run.edited_tree:
            assert "–" in figures.values()
        elif not run.edited_tree:
            estimate, metric = run.evaluation.primary_estimate, run.evaluation.measure
            assert figures[metric.label] == summaries.format_metric(estimate.mean, metric, estimate.margin)
        if workspace.run_dataset:
            assert workspace.run_dataset.schema == run.model.schema

    def check_against_fresh_runs(self):
        """No result has been attached to another run, or another table, than its own."""
        experiment = self.workspace.experiment
        for kept in [run for run in experiment.runs if not run.archive][-3:]:
            fresh = run_afresh(
                experiment.with_config(**vars(kept.config)), None, kept.evaluation is not None
            ).run
            assert format_model(kept.fit_result.model) == format_model(fresh.model)
            if kept.evaluation:
                assert kept.evaluation.test == fresh.evaluation.test
            if kept.evaluation and kept.curve:
                estimates = kept.curve.points[-1].test, kept.evaluation.test
                assert np.isclose(*(estimate.get_metric(kept.curve.measure).mean for estimate in estimates))

    def _set_random_option(self):
        box = self.window.main_layout.setup.options.fields[self.random.choice(["pruning", "missing"])].widget
        indices = [index for index in range(box.count()) if box.model().item(index).isEnabled()]
        # Auto is the slowest choice.
        box.setCurrentIndex(self.random.choice([index for index in indices if box.itemData(index) != "auto"]))

    def _set_random_cost(self):
        editor = self.window.main_layout.setup.matrix
        if editor.isEnabled():
            cell = editor.numbers.index(*(self.random.randrange(len(editor.classes)) for _ in range(2)))
            editor.numbers.setData(cell, self.random.choice(["0", "2", "7", "-1", "oops"]))

    def _set_random_target(self):
        box = self.window.main_layout.setup.table.target
        box.setCurrentIndex(self.random.choice([0, box.count() - 1]))

    def _use_random_run(self):
        if runs := self.workspace.experiment.runs:
            use = self.random.choice([self.workspace.restore_run, self.workspace.delete_run])
            use(self.random.choice(runs).number)

    def _edit_tree(self):
        if run := self.workspace.run:
            self.workspace.update_run(run.number, "Edit the tree", edited_tree=run.fit_result.unpruned_tree)

    def _open_other_source(self):
        if self.path.exists() and self.random.random() < 0.3:
            self.window.document.open(self.path)
        else:
            self.window.document.open_sample(self.random.choice(["tennis", "vote", "iris"]))
