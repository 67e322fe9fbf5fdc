"""Every way to apply a model. A scorer takes a Scenario and pytest's `request`, for fixtures.

It returns the outputs that it supports, as lists keyed by the output column names of `workbench predict`.
"""

import warnings
from dataclasses import replace

import pyarrow.parquet as pq
from PySide6.QtWidgets import QWidget

from tests.services.agreement.scenarios import prepare_table
from tests.support.cli_runner import run_cli
from tests.support.export_engines import run_json_export, run_python_export, run_sqlite_export
from tests.support.gui import wait_until_idle
from workbench import TreeClassifier, TreeRegressor
from workbench.experiment.pipeline import run_experiment
from workbench.formats.validation_files import read_test_table_plan
from workbench.gui.scoring.dialog import ScoringResultDialog, score_table
from workbench.table.column import is_missing


def read_outputs(path):
    columns = pq.read_table(path).to_pydict()
    return {
        name: columns[name] for name in columns if name.startswith(("prediction", "probability_", "leaf"))
    }


def score_with_command(scenario, request):
    output_path = scenario.directory / "command.parquet"
    result = run_cli("predict", scenario.experiment_path, scenario.write_scoring_table(), "-o", output_path)
    assert result.status == 0, result.err
    return read_outputs(output_path)


def score_with_window(scenario, request):
    workspace, parent = request.getfixturevalue("workspace"), QWidget()
    output_path = scenario.directory / "window.parquet"
    workspace.open_experiment(scenario.experiment)
    wait_until_idle(workspace)
    request.getfixturevalue("answers").paths += [scenario.write_scoring_table(), output_path]
    score_table(workspace, parent)
    wait_until_idle(workspace)
    assert workspace.errors == []
    parent.findChild(ScoringResultDialog).close()
    return read_outputs(output_path)


def score_as_test_table(scenario, request):
    experiment = scenario.experiment
    path = scenario.write_scoring_table(include_target=True)
    plan = read_test_table_plan(path, experiment.source, recipe=experiment.config.recipe)
    # The scoring table repeats training rows, and every row needs a decision.
    plan = replace(plan, detect_groups=False)
    evaluation = run_experiment(experiment.with_config(validation_plan=plan)).run.evaluation
    if experiment.run.model.schema.is_regression:
        return {"prediction": evaluation.predictions.tolist()}
    return {"prediction": [evaluation.decision_names[index] for index in evaluation.decisions]}


def score_with_estimator(scenario, request):
    is_regression = scenario.experiment.run.model.schema.is_regression
    estimator = (TreeRegressor if is_regression else TreeClassifier).load(scenario.experiment_path)
    names = (
        ["prediction_low", "prediction_high"]
        if is_regression
        else [f"probability_{name}" for name in estimator.classes_]
    )
    frame = scenario.build_frame(scenario.scoring_format, scenario.scoring_header)
    with warnings.catch_warnings():
        # Warnings about missing cells are expected for these tables.
        warnings.simplefilter("ignore", UserWarning)
        numbers = estimator.predict_range(frame) if is_regression else estimator.predict_proba(frame)
        return {
            "prediction": estimator.predict(frame).tolist(),
            **dict(zip(names, numbers.T.tolist(), strict=True)),
            "leaf": [number or None for number in estimator.apply(frame).tolist()],
        }


def run_in_both_modes(engine, *arguments):
    """Return all outputs of `engine`, after checking that its default output is the same prediction."""
    outputs = engine(*arguments, with_probabilities=True)
    assert engine(*arguments) == outputs["prediction"]
    return outputs


def score_with_python_export(scenario, request):
    frame = scenario.build_frame(scenario.scoring_format, scenario.scoring_header)
    return run_in_both_modes(run_python_export, scenario.experiment, frame)


def score_with_sqlite(scenario, request):
    """SQL identifiers cannot be matched loosely, so the table has the training file's header."""
    frame = scenario.build_frame(scenario.scoring_format, scenario.training_header)
    return run_in_both_modes(run_sqlite_export, scenario.experiment, frame)


def score_with_postgresql(scenario, request):
    frame = scenario.build_frame(scenario.scoring_format, scenario.training_header)
    return run_in_both_modes(request.getfixturevalue("postgresql"), scenario.experiment, frame, "WIN1252")


def score_with_pmml(scenario, request):
    """PMML declares each field's name and data type, so the rows have the training file's."""
    frame = scenario.build_frame(scenario.training_format, scenario.training_header)
    return request.getfixturevalue("pmml")(scenario.experiment, frame, with_probabilities=True)


def score_with_json(scenario, request):
    """The JSON export describes prepared columns, so the recipe is applied first."""
    columns = {
        column.name: [
            None if missing else column.schema.categories[value] if column.schema.is_nominal else value
            for value, missing in zip(column.values.tolist(), is_missing(column.values), strict=True)
        ]
        for column in prepare_table(scenario).columns
    }
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return run_json_export(scenario.experiment, records)


SCORERS = {
    "predict": score_with_command,
    "window": score_with_window,
    "test-table": score_as_test_table,
    "estimator": score_with_estimator,
    "python": score_with_python_export,
    "sqlite": score_with_sqlite,
    "postgresql": score_with_postgresql,
    "pmml": score_with_pmml,
    "json": score_with_json,
}
# Every other scorer returns all outputs.
OMITTED_OUTPUTS = {"test-table": ("prediction_", "probability_", "leaf"), "pmml": ("leaf",)}
