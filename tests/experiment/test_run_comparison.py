import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from tests.support.frames import make_table
from workbench.base.progress import Progress
from workbench.evaluation.validation_plan import FoldFile, ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.run_comparison import compute_split_stability, count_prediction_changes
from workbench.learning.settings import Settings
from workbench.model.tree_alignment import SplitDifference, align_trees
from workbench.table.source import Source


def run_frame(frame, settings, **config_fields):
    experiment = Experiment(Source(make_table(frame, "y"), "table")).with_config(
        settings=settings, **config_fields
    )
    return run_experiment(experiment, with_evaluation=False)


def list_split_columns(frame):
    """Return scikit-learn's column at the root and at each child, with the root's column as its path."""
    tree = DecisionTreeClassifier(max_depth=2, random_state=0).fit(frame.drop(columns="y"), frame["y"]).tree_
    root = tree.feature[0]
    return [
        root,
        *((root, tree.feature[children[0]]) for children in (tree.children_left, tree.children_right)),
    ]


def test_stability_matches_scikit_learn_on_the_same_folds():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    frame["y"] = np.where(frame.sum(axis=1) + rng.normal(size=600) > 0, "p", "q")
    folds = np.arange(600) % 6
    plan = ValidationPlan(ValidationMethod.FOLD_FILE, fold_file=FoldFile.from_numbers("folds", folds))
    experiment = run_frame(frame, Settings("cart", {"pruning": "none", "max_depth": 2}), validation_plan=plan)
    fold_columns = [list_split_columns(frame[folds != fold]) for fold in range(6)]
    expected = [
        sum(columns[node] == column for columns in fold_columns)
        for node, column in enumerate(list_split_columns(frame))
    ]
    assert 0 < min(expected) < 6
    assert compute_split_stability(experiment, experiment.run, Progress()).fold_counts == dict(
        enumerate(expected)
    )


def test_trees_are_aligned_by_names_and_not_by_codes():
    rows = [
        ("b", "u", "no"),
        ("b", "v", "no"),
        ("c", "u", "yes"),
        ("c", "v", "no"),
        ("d", "u", "yes"),
        ("d", "v", "yes"),
    ]
    frame = pd.DataFrame(rows, columns=["x", "z", "y"])
    extended = pd.concat([frame, pd.DataFrame([("a", "u", "no"), ("a", "v", "no")], columns=frame.columns)])
    tree, same, other = (
        run_frame(variant, Settings("id3")).run.model for variant in (frame, frame[["z", "x", "y"]], extended)
    )
    assert align_trees(tree, same) == {0: (0, SplitDifference.NONE), 2: (2, SplitDifference.NONE)}
    assert align_trees(tree, other) == {0: (0, SplitDifference.BOUNDARY), 2: (3, SplitDifference.NONE)}


def test_changed_decisions_are_counted_by_transition():
    frame = pd.DataFrame({"x": list("aaaabbc"), "y": ["p"] * 4 + ["q", "q", "r"]})
    experiment = run_frame(frame, Settings("id3", {"max_leaves": 1}))
    experiment = run_experiment(experiment.with_config(settings=Settings("id3")), with_evaluation=False)
    changes = count_prediction_changes(experiment, *experiment.runs)
    assert (changes.row_count, changes.transitions) == (7, {("p", "q"): 2, ("p", "r"): 1})
