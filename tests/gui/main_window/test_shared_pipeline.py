"""A choice made in `resolve_config` reaches the window, the commands and the estimator."""

from dataclasses import replace

import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.gui import open_frame
from workbench import TreeClassifier
from workbench.evaluation.validation_plan import ValidationPlan
from workbench.experiment import preparation
from workbench.learning.settings import Settings


@pytest.mark.parametrize(("max_depth", "expected_leaf_count"), [(1, 2), (2, 3)])
def test_every_front_end_uses_the_resolved_task_and_plan(
    window, workspace, monkeypatch, tmp_path, max_depth, expected_leaf_count
):
    original_class = preparation.ResolvedConfig

    def create_resolved_config(source, config, task, plan):
        settings = Settings("id3", {"max_depth": max_depth})
        return original_class(source, config, replace(task, settings=settings), ValidationPlan(folds=3))

    monkeypatch.setattr(preparation, "ResolvedConfig", create_resolved_config)
    frame = pd.DataFrame({"first": [*"aabb"] * 9, "second": [*"cdcd"] * 9, "target": [*"pppq"] * 9})
    frame.to_csv(path := tmp_path / "table.csv", index=False)

    open_frame(workspace, frame)
    assert workspace.run.model.n_leaves == expected_leaf_count and not workspace.is_stale
    assert workspace.run.evaluation.method.startswith("3-fold")
    assert run_cli("learn", path, "--json").json["leaves"] == expected_leaf_count
    assert len(run_cli("evaluate", path, "--json").json["folds"]) == 3
    assert (
        TreeClassifier().fit(frame[["first", "second"]], frame.target).get_n_leaves() == expected_leaf_count
    )
