from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.experiment.edits import make_editing_task
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import prepare_dataset
from workbench.experiment.run_config import RunConfig
from workbench.experiment.tree_edits import complete_tree, evaluate_edits, record_edit
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.readers import read_pasted_text
from workbench.learning.completion import extract_fixed_splits
from workbench.learning.editing import grow_node, prune_node, split_node
from workbench.learning.fit import fit_model
from workbench.learning.settings import Settings
from workbench.model.split import Split
from workbench.services.report.evaluation_sections import build_results_section

ROOT_SPLIT = Split(0, threshold=0.5)


class EditedRun:
    """A run whose root is split by hand on the uninformative column "noise"."""

    def __init__(self, settings, target="signal", split=ROOT_SPLIT):
        rng = np.random.default_rng(0)
        frame = pd.DataFrame(rng.random((500, 3)).round(3), columns=["noise", "a", "b"])
        frame["ticket"] = [f"t{code}" for code in rng.integers(150, size=500)]
        score = (frame.a > 0.7) * 2 + (frame.b > 0.6) + rng.normal(0, 0.5, 500)
        frame["y"] = {
            "signal": np.where(score > 1.8, "yes", "no"),
            "noise": rng.choice(["yes", "no"], 500),
            "number": score,
            "numeric noise": rng.normal(size=500),
        }[target]
        experiment = Experiment(read_pasted_text(frame.to_csv(index=False)), RunConfig(settings=settings))
        self.experiment = run_experiment(experiment, with_evaluation=False)
        self.run, self.source = self.experiment.run, experiment.source
        self.dataset = prepare_dataset(self.source, self.run.config.recipe)[1]
        self.task = make_editing_task(self.run, self.source, self.dataset, Progress())
        self.apply_edit(record_edit(self.run, 0, prune_node(self.run.display_tree, 0)))
        self.apply_edit(record_edit(self.run, 0, split_node(self.run.model, 0, self.task, split)))

    def apply_edit(self, edit):
        self.run = replace(self.run, **edit._asdict())
        return self.run.model

    def complete_node(self, node):
        return self.apply_edit(complete_tree(self.run, node, self.task))


@pytest.mark.parametrize("target", ["signal", "number"])
@pytest.mark.parametrize("preset", ["auto", "cart"])
def test_completion_keeps_the_split_and_finds_the_signal(preset, target):
    tree = EditedRun(Settings(preset), target).complete_node(0)
    assert tree.nodes.get_split(0) == ROOT_SPLIT
    assert set(tree.nodes.column[1:3]) <= {1, 2}
    assert 4 <= tree.n_leaves <= 25  # Unpruned, the numeric target gives about 500.
    assert tree.total_weights[tree.leaf_indices].sum() == pytest.approx(500)
    assert np.isfinite(tree.outputs).all()


@pytest.mark.parametrize("target", ["noise", "numeric noise"])
@pytest.mark.parametrize("threshold", [0.06, 0.02, 0.004])
def test_auto_adds_nothing_to_noise_even_in_small_nodes(threshold, target):
    assert EditedRun(Settings(), target, Split(0, threshold=threshold)).complete_node(0).n_leaves == 2


@pytest.mark.parametrize("pruning", ["cost-complexity", "reduced-error", "error-based", "mdl"])
def test_completion_accepts_a_leaf_of_few_rows(pruning):
    edited = EditedRun(Settings("cart", {"pruning": pruning}), split=Split(0, threshold=0.006))
    assert edited.complete_node(0).total_weights[0] == 500


@pytest.mark.parametrize("settings", [Settings("auto"), Settings("id3", {"splits": "binary"})])
def test_limits_apply_to_the_whole_tree(settings):
    tree = EditedRun(settings.with_overrides(max_leaves=3)).complete_node(0)
    assert (tree.n_leaves, tree.nodes.get_split(0)) == (3, ROOT_SPLIT)
    assert EditedRun(settings.with_overrides(max_depth=2)).complete_node(0).nodes.depth.max() == 2
    with pytest.raises(WorkbenchError, match="limit on leaves is 2"):
        EditedRun(settings.with_overrides(max_leaves=2)).complete_node(0)


def test_edits_fix_their_path_and_leave_other_subtrees_learned():
    edited = EditedRun(Settings("id3", {"splits": "binary", "max_depth": 3}))
    tree = edited.complete_node(2)
    assert (tree.nodes.n_children[1], edited.run.learned_nodes) == (0, (2,))
    edited.apply_edit(record_edit(edited.run, 3, prune_node(tree, 3)))
    assert edited.run.learned_nodes == (4,)


def test_fold_learns_from_its_own_rows_only():
    edited = EditedRun(Settings("id3"), "noise")
    assert (
        edited.complete_node(0).predict(edited.dataset.features).decisions.tolist()
        == edited.dataset.labels.tolist()
    )
    fixed_splits = extract_fixed_splits(edited.run.model, edited.run.learned_nodes)
    fold_tree = fit_model(replace(edited.task, fixed_splits=fixed_splits).select_rows(np.arange(100))).model
    assert (fold_tree.total_weights[0], fold_tree.nodes.get_split(0)) == (100, ROOT_SPLIT)
    evaluation = evaluate_edits(edited.run, edited.source, edited.dataset, Progress())
    assert evaluation.accuracy.mean == pytest.approx(0.5, abs=0.07)
    assert evaluation.method.endswith("with 1 fixed split and the rest learned in each fold")


def test_learned_nodes_and_their_evaluation_are_saved(tmp_path):
    edited = EditedRun(Settings("c45"))
    edited.complete_node(0)
    evaluation = evaluate_edits(edited.run, edited.source, edited.dataset, Progress())
    run = replace(edited.run, edited_evaluation=evaluation)
    save_experiment(edited.experiment.with_run(run), tmp_path / "saved.workbench")
    loaded = load_experiment(tmp_path / "saved.workbench").run
    assert (loaded.learned_nodes, loaded.model_evaluation.accuracy) == ((1, 2), evaluation.accuracy)


def test_auto_does_not_grow_on_a_column_of_many_categories():
    edited = EditedRun(Settings())
    ticket_column = 3
    assert (
        ticket_column
        not in grow_node(grow_node(edited.run.model, 0, edited.task, 1), 0, edited.task, 1).nodes.column
    )
    assert ticket_column not in edited.complete_node(0).nodes.column


def test_report_labels_the_cross_validated_edits():
    edited = EditedRun(Settings("c45"))
    edited.complete_node(0)
    run = replace(
        edited.run, edited_evaluation=evaluate_edits(edited.run, edited.source, edited.dataset, Progress())
    )
    text = " ".join(getattr(block, "text", "") for block in build_results_section(run))
    assert "The edited tree was tested by" in text and "1 fixed split" in text
