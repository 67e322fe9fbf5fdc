import numpy as np
import pytest

from tests.support.cli_runner import run_cli
from tests.support.evaluation_data import make_signal_frame


@pytest.fixture
def table(tmp_path):
    make_signal_frame(200).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "m.csv").write_text("actual,yes,no\nyes,0,4\nno,1,0\n")
    return tmp_path / "t.csv"


def test_the_three_commands_give_the_same_figures(table):
    options = (table, "--preset", "c45", "--costs", table.with_name("m.csv"), "--folds", "5", "--json")
    evaluation = run_cli("evaluate", *options).json
    confusion = evaluation["confusion"]
    assert evaluation["cost"]["mean"] == pytest.approx(
        (4 * confusion["yes"]["no"] + confusion["no"]["yes"]) / 200
    )
    assert evaluation["baseline"]["cost"] == pytest.approx(sum(confusion["no"].values()) / 200)
    assert evaluation["accuracy"]["low"] < evaluation["accuracy"]["mean"] < evaluation["accuracy"]["high"]
    assert len(evaluation["folds"]) == 5

    last = run_cli("curve", *options).json["points"][-1]
    runs = run_cli("compare", *options, "--vary", "pruning", "--vary", "missing=drop,fractional").json["runs"]
    assert last["rows"] == 160 and len(runs) == 14
    assert [run["cost"]["mean"] for run in runs] == pytest.approx(sorted(run["cost"]["mean"] for run in runs))
    same = next(run for run in runs if run["settings"] == evaluation["settings"])
    for key in ("accuracy", "cost", "training_accuracy", "leaves"):
        assert last[key] == same[key] == evaluation[key]


def test_benefits_are_named_so(table):
    found = run_cli(
        "evaluate", table, "--preset", "c45", "--benefits", table.with_name("m.csv"), "--json"
    ).json
    assert "cost" not in found and found["benefit"]["mean"] >= found["baseline"]["benefit"] > 1


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            ["evaluate", "--importance"],
            ["Better than no tree", "Rote learning", "Predicted yes", '"main" matters most'],
        ),
        (["curve", "--points", "4"], ["Training accuracy", "more data"]),
        (["curve", "--size"], ["best with about"]),
        (["compare", "--vary", "min-leaf=1,50"], ["Minimum leaf size 50", "flattered"]),
    ],
)
def test_text_and_image(table, command, words):
    result = run_cli(command[0], table, "--preset", "c45", *command[1:], "--image", table.with_name("x.svg"))
    assert [word for word in words if word.lower() not in result.out.lower()] == []
    assert b"<svg" in table.with_name("x.svg").read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_fold_file_as_a_spreadsheet_saves_it(table, encoding):
    numbers = np.repeat([1, 2, 7], [20, 80, 100])
    table.with_name("f.csv").write_bytes("\r\n".join(["Fold", *map(str, numbers), ""]).encode(encoding))
    found = run_cli(
        "evaluate", table, "--preset", "c45", "--fold-file", table.with_name("f.csv"), "--json"
    ).json
    assert [fold["test_rows"] for fold in found["folds"]] == [20, 80, 100]


def test_a_test_table_gets_the_recipe_too(table):
    frame = make_signal_frame(200, noise=0).replace({"y": {"no": 0, "yes": 1}})
    frame[50:].to_csv(table, index=False)
    frame[:50][["y", "junk", "second", "main"]].to_csv(table.with_name("new.csv"), index=False, sep=";")
    found = run_cli("evaluate", table, "--preset", "id3", "--test", table.with_name("new.csv"), "--json").json
    assert (
        found["accuracy"]["mean"] == 1 and found["confusion"]["0"]["0"] + found["confusion"]["1"]["1"] == 50
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "--folds", "1"], "from 2 to"),
        (["evaluate", "--folds", "ten"], "whole number or loo"),
        (["evaluate", "--folds", "loo", "--repeats", "2"], "do not go together"),
        (["evaluate", "--hold-out", "30"], "between 0 and 1"),
        (["evaluate", "--fold-file", "short.txt"], "2 fold numbers, but the table has 200 rows"),
        (["evaluate", "--fold-file", "m.csv"], "m.csv cannot be used. It needs a single column"),
        (["evaluate", "--fold-file", "absent.txt"], "absent.txt"),
        (["curve", "--image", "x.bmp"], ".png"),
        (["compare", "--vary", "colour"], '"colour"'),
        (["compare", "--vary", "min-leaf"], "Name the values"),
        (["compare", "--vary", "pruning=mdl,harsh"], "harsh"),
    ],
)
def test_bad_input(table, monkeypatch, arguments, message):
    monkeypatch.chdir(table.parent)
    table.with_name("short.txt").write_text("0\n1\n")
    result = run_cli(arguments[0], table, *arguments[1:])
    assert result.status != 0 and message in result.err and not result.out
