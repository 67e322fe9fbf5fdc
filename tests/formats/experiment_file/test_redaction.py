import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.formats.experiment_file.deep_equality import iter_nested_values
from tests.support.cli_runner import run_cli
from tests.support.sample_experiment import N_ROWS, make_full_experiment, make_loans_frame, make_loans_table
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.learning.settings import Settings
from workbench.model.formatting import format_model
from workbench.table.column import Role
from workbench.table.recipe.recipe import Recipe
from workbench.table.source import Source


def save_with_and_without_rows(experiment, directory):
    whole, copy = directory / "whole.workbench", directory / "copy.workbench"
    save_experiment(experiment, whole)
    save_experiment(experiment, copy, with_rows=False)
    return whole, copy


def find_per_row_arrays(path, sizes):
    found = iter_nested_values(load_experiment(path))
    return [index for index, part in found if isinstance(part, np.ndarray) and part.shape[0] in sizes]


def read_json_text(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("experiment.json").decode()


def test_the_copy_has_nothing_per_row_and_no_identifier(tmp_path):
    experiment = make_full_experiment()
    whole, copy = save_with_and_without_rows(experiment, tmp_path)
    sizes = {N_ROWS, resolve_config(experiment.source, experiment.config).task.dataset.n_rows, 41}
    assert len(find_per_row_arrays(whole, sizes)) > 20 and "secret-1" in read_json_text(whole)
    assert not [index for index in find_per_row_arrays(copy, sizes) if ".nodes." not in index]
    assert "secret" not in read_json_text(copy)
    opened = load_experiment(copy)
    assert not opened.has_rows and opened.run.fit_result.unpruned_tree is opened.run.model
    assert [format_model(element.model) for element in opened.runs] == [
        format_model(element.model) for element in experiment.runs
    ]
    assert (
        opened.run.evaluation.test == experiment.run.evaluation.test
        and opened.run.curve == experiment.run.curve
    )


def test_leave_one_out_results_untested_inputs_and_quoted_cells_are_left_out(tmp_path):
    table = replace(
        make_loans_table(31), notes=('In "customer", "secret-0-0003" is odd.', 'Ignored: "customer".')
    )
    recipe = Recipe().with_role("customer", Role.INPUT)
    config = RunConfig(
        recipe,
        Settings("id3", {"max_depth": 0}),
        validation_plan=ValidationPlan(ValidationMethod.LEAVE_ONE_OUT),
    )
    whole, copy = save_with_and_without_rows(
        run_experiment(Experiment(Source(table, "loans"), config)), tmp_path
    )
    assert any(".folds." in index for index in find_per_row_arrays(whole, {31}))
    assert not find_per_row_arrays(copy, {31}) and "secret" not in read_json_text(copy)
    assert load_experiment(copy).source.table.notes == ('Ignored: "customer".',)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_copy_scores_and_exports_as_the_whole_does(tmp_path, number):
    table = tmp_path / "new.csv"
    make_loans_frame(60, seed=2).to_csv(table, index=False)
    results = []
    for path in save_with_and_without_rows(
        replace(make_full_experiment(), current_run_number=number), tmp_path
    ):
        outputs = [path.with_suffix(suffix) for suffix in (".csv", ".sql", ".py", ".txt", ".dot")]
        outcomes = [run_cli("predict", path, table, "-o", outputs[0])]
        outcomes += [run_cli("export", path, output) for output in outputs[1:]]
        assert [outcome.status for outcome in outcomes] == [0] * 5, outcomes
        results.append([output.read_text(encoding="utf-8") for output in outputs])
    assert results[0] == results[1]
    assert set(pd.read_csv(tmp_path / "copy.csv")["prediction"]) == {"good", "bad"}


def test_the_copy_cannot_be_learned_from(tmp_path):
    outcome = run_cli("learn", save_with_and_without_rows(make_full_experiment(), tmp_path)[1])
    assert outcome.status == 1 and "without its rows" in outcome.err
