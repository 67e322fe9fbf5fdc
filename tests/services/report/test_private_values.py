"""Reports, exports and copies without rows hold no quoted cells, and no rare values that they do not need."""

import pickle
import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.cli_runner import run_cli
from tests.support.export_models import predict_class_names, train_experiment
from workbench import TreeClassifier
from workbench.formats.experiment_file import load_experiment, save_experiment
from workbench.formats.readers import read_table
from workbench.services.report.document import build_report_document
from workbench.table.parsing.messages import CellNote
from workbench.table.recipe.steps import RenameColumn, RenameValues


def read_archive_json(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("experiment.json").decode()


def write_private_table(path):
    rows = [
        f"{'SECRET-CELL' if index == 7 else 30_000 + index * 37 % 1000},0555{index:07},"
        f"{['Secret name', 'SECRET NAME'][index] if index < 2 else f'n{index % 3}'},{'ab'[index % 2]}"
        for index in range(60)
    ]
    path.write_text(
        "\n".join(["SECRET-TITLE", "", "salary,phone,name,result", *rows, "", "SECRET-ROW here,,,"])
    )
    return path


def test_every_reading_note_that_quotes_a_cell_is_a_cell_note(tmp_path):
    notes = read_table(write_private_table(tmp_path / "t.csv")).table.notes
    quoting_notes = [note for note in notes if re.search("SECRET|0555", note)]
    assert len(quoting_notes) == 5
    assert all(isinstance(note, CellNote) for note in pickle.loads(pickle.dumps(quoting_notes)))


@pytest.mark.parametrize("has_plain_notes", [False, True], ids=["typed", "as in format version 1"])
def test_quoted_cells_reach_neither_report_nor_copy(tmp_path, has_plain_notes):
    saved_path, copy_path = tmp_path / "m.workbench", tmp_path / "copy.workbench"
    assert (
        "SECRET-CELL" in run_cli("learn", write_private_table(tmp_path / "t.csv"), "--save", saved_path).err
    )
    experiment = load_experiment(saved_path)
    if has_plain_notes:
        table = replace(experiment.source.table, notes=tuple(map(str, experiment.source.table.notes)))
        experiment = replace(experiment, source=replace(experiment.source, table=table))
    save_experiment(experiment, copy_path, with_rows=False)
    reports = [repr(build_report_document(element)) for element in (experiment, load_experiment(copy_path))]
    for text in (*reports, read_archive_json(copy_path)):
        assert not re.search("SECRET|Secret|05550", text)
        assert ("has 1 cell with no number, read as missing." in text) != has_plain_notes


def make_contacts():
    """One shared address and one rare address mark the bad rows. The 300 other addresses are good."""
    addresses = ["shared@bad.test"] * 150 + ["rare@bad.test"] * 3 + ["none"] * 100
    addresses += [f"person{index}@private.test" for index in range(300)]
    return pd.DataFrame({"email": addresses, "result": ["bad"] * 153 + ["good"] * 400})


def test_rare_values_of_the_default_branch_are_not_shared(tmp_path):
    contacts = make_contacts()
    model = TreeClassifier(pruning="none").fit(contacts[["email"]], contacts.result)
    assert model.to_text().count("@private.test") == 300
    model.save(tmp_path / "copy.workbench", with_rows=False)
    model.save(tmp_path / "whole.workbench")
    texts = [
        read_archive_json(tmp_path / "copy.workbench"),
        pickle.dumps(model).decode("latin-1"),
        repr(build_report_document(load_experiment(tmp_path / "whole.workbench"))),
    ]
    for suffix in (".txt", ".csv", ".sql", ".py", ".dot", ".graphml", ".svg"):
        model.export(tmp_path / f"model{suffix}")
        texts.append((tmp_path / f"model{suffix}").read_text("utf-8"))
    for text in texts:
        assert "@private.test" not in text and "rare@bad.test" in text
    assert "email = none or (rare values)" in texts[3]
    copy = TreeClassifier.load(tmp_path / "copy.workbench")
    assert np.array_equal(copy.predict_proba(contacts), model.predict_proba(contacts))


@pytest.mark.parametrize("pruning", ["auto", "none", "rules"])
@pytest.mark.parametrize("seed", range(3))
def test_a_copy_without_rare_values_predicts_as_the_whole_does(tmp_path, pruning, seed):
    random = np.random.default_rng(seed)
    # Codes that differ only in case, so that a removed one could be read as a kept one.
    codes = [f"{letter}{index}" for index in range(30) for letter in "xX"]
    indices = np.minimum(random.geometric(0.07, 400), 60) - 1
    rows = pd.DataFrame({"code": np.array(codes)[indices], "size": random.integers(10, size=400)})
    rows["result"] = np.where((indices % 4 == 0) ^ (rows["size"] > 7), "bad", "good")
    steps = RenameValues("code", {"x2": "x0", "X3": "renamed"}), RenameColumn("code", "product")
    experiment = train_experiment(tmp_path, rows, *steps, pruning=pruning, splits="binary")
    save_experiment(experiment, tmp_path / "copy.workbench", with_rows=False)
    new_rows = pd.MultiIndex.from_product([[*codes, None], [0, 9]], names=["code", "size"]).to_frame(
        index=False
    )
    expected = predict_class_names(tmp_path, experiment, new_rows)
    assert len(set(expected)) == 2
    assert predict_class_names(tmp_path, load_experiment(tmp_path / "copy.workbench"), new_rows) == expected


@pytest.mark.parametrize(
    ("options", "expected_use"),
    [((), "Row group"), (("--group", "none"), "Not used")],
    ids=["group", "input"],
)
def test_report_lists_no_value_of_a_repeating_identifier(tmp_path, options, expected_use):
    indices = np.arange(120)
    columns = {"customer_id": [f"SECRET{index // 6}" for index in indices], "user_id": 770_000 + indices // 4}
    frame = pd.DataFrame(columns | {"x": indices % 2 + indices / 1000, "y": np.tile(["a", "b"], 60)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert run_cli("learn", tmp_path / "t.csv", *options, "--save", tmp_path / "m.workbench").status == 0
    report = repr(build_report_document(load_experiment(tmp_path / "m.workbench")))
    assert f"('customer_id', '{expected_use}', 'Categories', 'none', '')" in report
    assert not re.search("SECRET|770,?0", report)
