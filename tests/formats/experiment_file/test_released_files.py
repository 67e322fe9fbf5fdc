"""Files of format version 1 open without loss, and predict what release 0.1.0 predicted.

That release wrote everything in released/version-1, from generated data. Never regenerate those files.
"""

import contextlib
import dataclasses
import enum
import json
import runpy
import sqlite3
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from workbench import TreeClassifier
from workbench.base.progress import Progress
from workbench.evaluation.comparison import ComparisonConditions
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import prepare_dataset
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.experiment_file.archive import read_document
from workbench.formats.experiment_file.document import Document
from workbench.formats.experiment_file.migrations import migrate_document
from workbench.formats.experiment_file.records import RECORD_CLASSES, decode_document
from workbench.formats.experiment_file.schema.run_config import SettingsRecord
from workbench.gui.tree.saved_view import load_view, save_view
from workbench.gui.workspace import Workspace
from workbench.model.rules import get_used_columns
from workbench.table.column import ColumnType

SAMPLE_DIRECTORY = Path(__file__).parent / "released" / "version-1"
FORMAT = json.loads((SAMPLE_DIRECTORY / "format.json").read_text(encoding="utf-8"))
PREDICTIONS = json.loads((SAMPLE_DIRECTORY / "predictions.json").read_text(encoding="utf-8"))
SAMPLES = sorted({element["sample"] for element in PREDICTIONS})

# The ("$type", key) pairs that a migration step rewrites or removes. Each needs a test of its own.
MIGRATED_KEYS = {
    ("Comparison", "conditions"),
    *((tag, key) for tag in ("Tree", "RuleList") for key in ("counts", "probabilities", "loss")),
}


def get_sample_path(sample):
    return SAMPLE_DIRECTORY / f"{sample}.workbench"


def read_raw_document(path):
    with zipfile.ZipFile(path) as archive:
        return read_document(archive, Progress())


def flatten_document(document, value, path=()):
    """Yield (path, value) for each scalar and array in `value`, except under MIGRATED_KEYS."""
    value = document.resolve_reference(value)
    if isinstance(value, dict) and value.keys() == {"file", "column", "start", "shape"}:
        array = document.read_array(value)
        yield path, (array.dtype, array.shape, array.tobytes())
    elif isinstance(value, dict):
        for key, item in value.items():
            if key != "$id" and (value.get("$type"), key) not in MIGRATED_KEYS:
                yield from flatten_document(document, item, (*path, key))
    elif isinstance(value, list):
        yield path, len(value)
        for index, item in enumerate(value):
            yield from flatten_document(document, item, (*path, index))
    else:
        yield path, value


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_value_survives_opening_and_saving(sample, tmp_path, monkeypatch):
    # That step appends to recipes and renumbers rows, and has its own tests.
    monkeypatch.setattr("workbench.formats.experiment_file.archive.migrate_weights", lambda loaded: loaded)
    save_experiment(load_experiment(get_sample_path(sample)), saved_path := tmp_path / "saved.workbench")
    original, saved = read_raw_document(get_sample_path(sample)), read_raw_document(saved_path)
    expected = dict(flatten_document(original, original.root))
    actual = dict(flatten_document(saved, saved.root))
    assert len(expected) > 300
    assert {path: actual.get(path, "absent") for path in expected} == expected


@pytest.mark.parametrize("expected", PREDICTIONS, ids=lambda element: f"{element['sample']}-{element['run']}")
def test_each_run_predicts_what_the_release_predicted(expected, tmp_path):
    experiment = load_experiment(get_sample_path(expected["sample"]))
    path, output_path = tmp_path / "run.workbench", tmp_path / "scored.csv"
    save_experiment(dataclasses.replace(experiment, current_run_number=expected["run"]), path)
    result = run_cli("predict", path, SAMPLE_DIRECTORY / "new-rows.csv", "-o", output_path)
    assert result.status == 0, result.err
    scored = pd.read_csv(output_path)
    assert list(scored["prediction"]) == expected["prediction"].split()
    np.testing.assert_allclose(scored["probability_bad"], expected["probability_bad"], atol=1e-8)


@pytest.mark.parametrize("sample", SAMPLES)
def test_models_keep_their_counts_probabilities_and_loss(sample):
    document = read_raw_document(get_sample_path(sample))
    runs = load_experiment(get_sample_path(sample)).runs
    for saved_run, run in zip(document.root["runs"], runs, strict=True):
        saved_model = document.resolve_reference(document.resolve_reference(saved_run["fitted"])["model"])
        for key in ("counts", "probabilities", "loss"):
            np.testing.assert_array_equal(
                getattr(run.fit_result.model, key), document.read_array(saved_model[key])
            )


def test_a_weight_column_gets_the_meaning_that_each_run_gave_it():
    """The 60 weights are whole, at least 2, and sum to 295: Auto took them as relative, C4.5 as counts."""
    experiment = load_experiment(get_sample_path("weights-by-preset"))
    datasets = [prepare_dataset(experiment.source, run.config.recipe)[1] for run in experiment.runs]
    assert [(data.has_sampling_weights, data.has_counts) for data in datasets] == [
        (True, False),
        (False, True),
    ]
    assert [run.model.row_counts[0] for run in experiment.runs] == [60, 295]
    assert experiment.config == experiment.run.config
    np.testing.assert_array_equal(run_experiment(experiment).run.model.counts, experiment.run.model.counts)


@pytest.mark.parametrize("sample", ["weights-by-preset", "weights-groups-view", "every-record"])
def test_row_indices_of_a_counted_run_refer_to_the_repeated_rows(sample):
    experiment = load_experiment(get_sample_path(sample))
    run = next(run for run in reversed(experiment.runs) if run.evaluation)
    dataset = prepare_dataset(experiment.source, run.config.recipe)[1]
    assert np.bincount(dataset.labels[run.fit_result.rows]) == pytest.approx(run.fit_result.model.counts[0])
    assert np.bincount(run.evaluation.decisions[run.evaluation.decisions >= 0]).sum() == pytest.approx(
        run.evaluation.confusion.sum()
    )


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_saved_plan_detects_no_groups_or_time_order(sample):
    experiment = load_experiment(get_sample_path(sample))
    for config in (experiment.config, *(run.config for run in experiment.runs)):
        assert not config.validation_plan.detect_groups and not config.validation_plan.detect_time


def test_the_samples_hold_every_record_type():
    documents = [read_raw_document(get_sample_path(sample)) for sample in SAMPLES]
    absent = {tag for tag in FORMAT["records"] if not any(element.find_records(tag) for element in documents)}
    assert absent == {"Experiment"}  # The root.


def test_no_released_key_has_disappeared():
    current = {
        (element.type_tag, key) for element in RECORD_CLASSES.values() for key in element.file_keys.values()
    }
    released = {(tag, key) for tag, keys in FORMAT["records"].items() for key in keys}
    assert not released - current - MIGRATED_KEYS, (
        "Keep the key of a renamed field with Field(alias=...), or add a migration step and list the key in "
        "MIGRATED_KEYS."
    )


@pytest.mark.parametrize("enum_name", FORMAT["enums"])
def test_no_released_enum_value_has_disappeared(enum_name):
    field_types = [field.type for element in RECORD_CLASSES.values() for field in dataclasses.fields(element)]
    enums = [
        {member.value for member in element} for element in field_types if isinstance(element, enum.EnumType)
    ]
    assert any(values >= set(FORMAT["enums"][enum_name]) for values in enums)


@pytest.mark.parametrize("preset", FORMAT["presets"])
def test_a_saved_preset_keeps_its_option_values(preset):
    """A preset is saved by name, so changing one needs a migration step that adds the old values."""
    root = {"settings": {"$type": "Settings", "preset": preset, "overrides": {}}}
    migrate_document(Document(root, {}), 1)
    settings = decode_document(Document(root["settings"], {}), SettingsRecord)
    assert settings.to_dict().items() >= FORMAT["presets"][preset].items()


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_comparison_keeps_the_conditions_of_its_run(sample):
    experiment = load_experiment(get_sample_path(sample))
    config = experiment.runs[0].config
    expected = ComparisonConditions(
        config.recipe, config.cost_matrix, config.column_costs, config.validation_plan
    )
    assert experiment.comparison.conditions == expected


def test_a_comparison_that_matches_no_saved_request_stays_outdated():
    document = read_raw_document(get_sample_path("weights-groups-view"))
    document.find_records("Plan")[0]["folds"] += 1
    migrate_document(document, 1)
    assert document.root["comparison"]["conditions"] is None


def test_the_saved_tree_view_is_restored(qapp):
    experiment = load_experiment(get_sample_path("weights-groups-view"))
    expected = experiment.view["tree"]
    workspace = Workspace()
    workspace.open_experiment(experiment)
    save_view(workspace, load_view(workspace))
    actual = workspace.get_view_state("tree")
    assert actual is not expected and len(expected) == 13 and actual.items() >= expected.items()


@pytest.mark.filterwarnings("ignore::workbench.estimator.base.MissingValuesWarning")
def test_a_released_model_scores_bounds_as_missing_and_its_exports_reject_them(tmp_path):
    model_path, table_path = get_sample_path("weights-groups-view"), tmp_path / "new.csv"
    model = load_experiment(model_path).run.model
    schemas = (model.schema.inputs[index] for index in get_used_columns(model))
    name = next(schema.name for schema in schemas if schema.column_type is ColumnType.NUMERIC)
    rows = pd.read_csv(SAMPLE_DIRECTORY / "new-rows.csv", dtype=str, keep_default_na=False)
    is_replaced = rows.index > 1

    def predict_probabilities(cell):
        frame = rows.assign(**{name: rows[name].mask(is_replaced, cell)})
        frame.to_csv(table_path, index=False)
        assert run_cli("predict", model_path, table_path, "-o", tmp_path / "scored.csv").status == 0
        probabilities = pd.read_csv(tmp_path / "scored.csv")["probability_bad"].tolist()
        assert TreeClassifier.load(model_path).predict_proba(frame)[:, 0] == pytest.approx(
            probabilities, abs=1e-6
        )
        return probabilities

    assert predict_probabilities("0") != predict_probabilities("999999")
    assert predict_probabilities("") == predict_probabilities("<1") == predict_probabilities(">999999")
    for suffix in ("sql", "py"):
        assert run_cli("export", model_path, tmp_path / f"model.{suffix}").status == 0
    bounded_rows = pd.read_csv(table_path, dtype=str)[is_replaced]
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        bounded_rows.to_sql("data", connection)
        assert pd.read_sql((tmp_path / "model.sql").read_text("utf-8"), connection)["prediction"].isna().all()
    with pytest.raises(ValueError, match=">999999"):
        runpy.run_path(str(tmp_path / "model.py"))["predict"](bounded_rows.iloc[0].to_dict())
