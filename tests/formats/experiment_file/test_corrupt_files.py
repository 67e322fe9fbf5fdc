"""A corrupt file raises WorkbenchError or loads as an experiment that is safe to use."""

import contextlib
import errno
import io
import json
import random
import zipfile
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.formats.experiment_file.deep_equality import assert_deep_equal, iter_nested_values
from tests.support.sample_experiment import make_loans_frame
from workbench.base.errors import WorkbenchError
from workbench.experiment.preparation import resolve_config
from workbench.formats.experiment_file import archive, load_experiment
from workbench.model.formatting import format_model
from workbench.model.tree import Tree


@pytest.fixture
def members(sample_file):
    with zipfile.ZipFile(sample_file) as whole:
        return {name: whole.read(name) for name in whole.namelist()}


@pytest.fixture
def rewritten(members, tmp_path):
    """The sample with some members replaced, under checksums that agree."""

    def write_members(changed):
        with zipfile.ZipFile(path := tmp_path / "damaged.workbench", "w") as damaged:
            for name, content in (members | changed).items():
                if content is not None:
                    damaged.writestr(name, content)
        return path

    return write_members


def with_number(members, index, offset, number):
    """The member that holds an array, with one of the array's numbers changed."""
    table = pq.read_table(io.BytesIO(members[index["file"]]))
    values = table.column(index["column"]).to_numpy().copy()
    values[index["start"] + offset] = number
    table = table.set_column(index["column"], table.column_names[index["column"]], pa.array(values))
    pq.write_table(table, buffer := io.BytesIO())
    return {index["file"]: buffer.getvalue()}


def use_experiment(experiment):
    """Kernels check no bounds, so their routes are compared with those that numpy finds."""
    for run in experiment.runs:
        format_model(run.model)
        with contextlib.suppress(WorkbenchError):
            values = resolve_config(experiment.source, run.config).task.dataset.features
            prediction = run.model.predict(values)
            assert np.isfinite(prediction.probabilities).all()
            if isinstance(run.model, Tree) and (nodes := run.model.nodes).n_children[0]:
                branches = nodes.get_split(0).assign_branches(values[nodes.column[0]])
                for branch, end in zip(branches, prediction.leaf_indices, strict=True):
                    assert branch < 0 or nodes.get_path(int(end))[1] == 1 + branch


def is_rejected(path):
    try:
        experiment = load_experiment(path)
    except WorkbenchError as error:
        assert path.name in str(error) and "\n" not in str(error) and len(str(error)) < 300
        return True
    use_experiment(experiment)
    return False


def test_changed_or_lost_bytes_are_never_read_as_something_else(sample_file, tmp_path):
    original, path, chance = sample_file.read_bytes(), tmp_path / "damaged.workbench", random.Random(1)
    intact, refusals = load_experiment(sample_file), 0
    for trial in range(300):
        data = bytearray(original)
        # The zip's directory is at its end, and gets a third of the trials.
        index = chance.randrange(len(data) - 500 if trial % 3 == 0 else 0, len(data))
        if trial % 5:
            data[index] ^= chance.randrange(1, 256)
        else:
            del data[index : index + chance.choice([1, 100, len(data)])]
        path.write_bytes(data)
        if is_rejected(path):
            refusals += 1
        else:
            assert_deep_equal(intact, load_experiment(path))
    assert refusals > 200


def test_changed_json_values(members, rewritten):
    chance, refusals = random.Random(2), 0
    unknown_values = [
        None,
        -1,
        0,
        1,
        2**31,
        2**70,
        0.5,
        "",
        "Tree",
        True,
        [],
        [0],
        {},
        {"$ref": 1},
        {"$float": "nan"},
    ]
    content = json.loads(members["experiment.json"])
    holders = [part for _, part in iter_nested_values(content) if isinstance(part, dict) and part]
    for _ in range(250):
        holder = chance.choice(holders)
        key = chance.choice(list(holder))
        old = holder[key]
        holder[key] = old + chance.choice([-1, 1]) if type(old) is int else chance.choice(unknown_values)
        refusals += is_rejected(rewritten({"experiment.json": json.dumps(content)}))
        holder[key] = old
    assert 125 < refusals < 250


def test_changed_numbers_in_a_model_or_the_table(members, rewritten):
    chance, refusals = random.Random(3), 0
    found = iter_nested_values(json.loads(members["experiment.json"]))
    arrays = [
        part
        for index, part in found
        if isinstance(part, dict) and "shape" in part and all(part["shape"])
        if ".model." in index or ".edited." in index or ".source." in index
    ]
    for _ in range(150):
        index = chance.choice(arrays)
        whole = index["file"] == "table.parquet" or "int" in index["file"]
        number = chance.choice(
            [-3, -2, -1, 0, 1, 2, 5, 1000, 2**31 - 1] if whole else [np.nan, np.inf, -1, 7]
        )
        refusals += is_rejected(
            rewritten(with_number(members, index, chance.randrange(np.prod(index["shape"])), number))
        )
    assert 75 < refusals < 150


@pytest.mark.parametrize(
    ("field", "number", "cause"),
    [
        ("column", 99, "names no column"),
        ("column", -1, "has no column"),
        ("n_children", 0, "do not form a tree"),
        ("n_children", 2**31 - 1, "do not form a tree"),
        ("missing", 9, "branch that is not there"),
        ("n_values", 50, "differ in length"),
        ("value_codes", -1, "out of order"),
        ("value_branches", 9, "branch that is not there"),
        ("share", np.nan, "share"),
    ],
)
def test_each_array_of_a_tree_is_checked(members, rewritten, field, number, cause):
    nodes = json.loads(members["experiment.json"])["runs"][0]["fitted"]["grown"]["nodes"]
    with pytest.raises(WorkbenchError, match=cause):
        load_experiment(rewritten(with_number(members, nodes[field], 0, number)))


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"manifest.json": json.dumps({"format": archive.FORMAT, "version": 99})}, "newer Tree Workbench"),
        ({"manifest.json": json.dumps({"format": archive.FORMAT, "version": "1"})}, "damaged"),
        ({"manifest.json": None}, "not an experiment file"),
        ({"experiment.json": None}, "damaged"),
        ({"experiment.json": "[" * 100_000}, "damaged"),
        ({"table.parquet": None}, "not where it should be"),
        ({"table.parquet": b"PAR1"}, "damaged"),
        ({"table.parquet": make_loans_frame().to_parquet()}, "other than numbers"),
    ],
    ids=range(8),
)
def test_wrong_members(rewritten, changed, message):
    with pytest.raises(WorkbenchError, match=message):
        load_experiment(rewritten(changed))


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        pa.ArrowMemoryError("malloc of size 8000000 failed"),
        pa.ArrowException("Unknown error: Failed to launch worker thread: Resource temporarily unavailable"),
        OSError("Couldn't deserialize thrift: std::bad_alloc"),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        RuntimeError("can't start new thread"),
    ],
    ids=lambda error: type(error).__name__,
)
@pytest.mark.parametrize(("owner", "name"), [(pq.ParquetFile, "read"), (np, "ascontiguousarray")])
def test_running_out_of_memory_is_not_reported_as_damage(sample_file, owner, name, error):
    """The error is raised while reading Parquet, or inside validation while building a column."""
    with mock.patch.object(owner, name, side_effect=error), pytest.raises(WorkbenchError) as raised:
        load_experiment(sample_file)
    assert "needs more memory" in str(raised.value) and "damaged" not in str(raised.value)


def test_things_that_are_no_experiment(tmp_path):
    (tmp_path / "empty.workbench").touch()
    (tmp_path / "text.workbench").write_text("a,b\n1,2\n")
    (tmp_path / "folder.workbench").mkdir()
    for name, message in [
        ("empty", "not an"),
        ("text", "not an"),
        ("folder", "a folder"),
        ("gone", "no such"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            load_experiment(tmp_path / f"{name}.workbench")


def test_an_oversized_file_is_refused_before_it_is_unpacked(sample_file, rewritten, monkeypatch):
    pq.write_table(pa.table({"values": np.zeros(200_000)}), packed := io.BytesIO(), compression="zstd")
    monkeypatch.setattr(archive, "MAX_VALUE_COUNT", 100_000)
    monkeypatch.setattr(archive.arrays, "read_columns", None)
    with pytest.raises(WorkbenchError, match="too large: the limit is 100,000"):
        load_experiment(rewritten({"table.parquet": packed.getvalue()}))
    monkeypatch.setattr(archive, "MAX_JSON_BYTES", 1000)
    with pytest.raises(WorkbenchError, match="too large"):
        load_experiment(sample_file)
