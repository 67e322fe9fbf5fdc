import pytest

from tests.support.cli_runner import run_cli
from tests.support.sample_experiment import make_loans_frame
from workbench.formats.experiment_file import load_experiment
from workbench.learning.settings import Settings


@pytest.fixture
def table(tmp_path):
    make_loans_frame().to_csv(path := tmp_path / "loans.csv", index=False)
    return path


def test_play_tennis_gives_the_textbook_tree():
    found = run_cli("learn", "sample:tennis", "--preset", "id3", "--json").json
    assert (found["leaves"], found["root"].lower(), found["training_accuracy"]) == (5, "outlook", 1)
    stdout = run_cli("learn", "sample:tennis", "--preset", "ID3").out.lower()
    assert "outlook = overcast: yes (4 rows)" in stdout and "5 leaves" in stdout


def test_one_leaf_has_no_root_and_a_rule_list_counts_its_rules(table):
    found = run_cli("learn", "sample:tennis", "--max-depth", 0, "--json").json
    assert (found["leaves"], found["root"], found["training_accuracy"]) == (1, None, pytest.approx(9 / 14))
    options = ("learn", table, "--preset", "c45", "--pruning", "rules")
    count = run_cli(*options, "--json").json["leaves"]
    assert f"\n{count}. otherwise" in run_cli(*options).out


def test_equivalent_costs_and_benefits_give_one_tree(table, tmp_path):
    (costs := tmp_path / "costs.csv").write_text("actual,good,bad\ngood,0,1\nbad,9,0\n")
    (benefits := tmp_path / "benefits.csv").write_text("actual,bad,good\nbad,0,-18\ngood,0,2\n")
    plain, by_costs, by_benefits = (
        run_cli("learn", table, "--preset", "c45", *more).out
        for more in ([], ["--costs", costs], ["--benefits", benefits])
    )
    assert plain != by_costs == by_benefits


def test_an_experiment_brings_its_settings_and_options_override_them(table, tmp_path):
    first, second = tmp_path / "first.workbench", tmp_path / "second.workbench"
    (costs := tmp_path / "costs.csv").write_text("actual,good,bad\ngood,0,1\nbad,5,0\n")
    options = ["--preset", "c45", "--max-depth", 2, "--intervals", "--weights", "weight", "--ignore", "age"]
    learned = run_cli("learn", table, *options, "--costs", costs, "--column-cost", "rooms=2", "--save", first)
    table.unlink()
    assert learned.status == 0 and run_cli("learn", first).out == learned.out

    run_cli("learn", first, "--max-depth", "none", "--no-intervals", "--evaluate", "--save", second)
    old, new = load_experiment(second).runs
    assert new.config.settings == Settings("c45") and new.evaluation and not old.evaluation
    assert new.config.cost_matrix == old.config.cost_matrix and new.config.column_costs == {"rooms": 2}
    assert not {"age", "weight"} & {column_schema.name for column_schema in new.model.schema.inputs}
    assert run_cli("learn", first, "--preset", "id3", "--json").json["settings"]["max_depth"] is None
    assert run_cli("learn", first, "--target", "region", "--json").json["leaves"] >= 1


def test_no_output_replaces_an_input(tmp_path):
    saved, table = tmp_path / "a.workbench", tmp_path / "table.txt"
    make_loans_frame().to_csv(table, index=False)
    run_cli("learn", table, "--preset", "c45", "--save", saved)
    before = saved.read_bytes(), table.read_bytes()
    for arguments in (["learn", saved, "--save", f"{tmp_path}/./a.workbench"], ["export", saved, table]):
        assert "is an input" in run_cli(*arguments).err
    assert (saved.read_bytes(), table.read_bytes()) == before


def test_the_image_is_written(tmp_path):
    assert run_cli("learn", "sample:tennis", "--image", tmp_path / "tree.PNG").status == 0
    assert (tmp_path / "tree.PNG").read_bytes().startswith(b"\x89PNG")


def test_a_question_about_the_table_names_its_option(tmp_path):
    (path := tmp_path / "dates.csv").write_text("day,class\n01/02/2024,a\n03/04/2024,b\n05/06/2024,a\n")
    assert "--date-order" in run_cli("learn", path).err
    assert run_cli("learn", path, "--date-order", "day-first").status == 0


def test_an_ignored_column_can_be_included(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,class\n" + "".join(f"{n},{n > 20}\n" for n in range(40)))
    assert run_cli("learn", path, "--preset", "id3", "--json").json["root"] is None
    assert run_cli("learn", path, "--preset", "id3", "--include", "id", "--json").json["root"] == "id"


def test_a_continuous_target_gives_a_regression_tree_unless_it_is_made_classes(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,stars\n1,0.5\n2,1.5\n3,2.5\n")
    assert "x ≥ 3: 2.50 (1 row)" in run_cli("learn", path, "--preset", "id3").out
    assert "training_accuracy" in run_cli("learn", path, "--task", "classification", "--json").json
    assert run_cli("learn", path, "--preset", "id3", "--text-columns", "stars", "--json").json["leaves"] == 3


def test_options_that_can_have_no_effect_are_not_passed_over():
    assert "import options do not apply" in run_cli("learn", "sample:tennis", "--missing-text", "hot").err
    assert "has no effect" in run_cli("evaluate", "sample:tennis", "--preset=id3", "--confidence=0.1").err


def test_another_preset_keeps_an_experiments_seed(tmp_path):
    run_cli("learn", "sample:tennis", "--preset=id3", "--seed=5", "--save", tmp_path / "t.workbench")
    assert run_cli("learn", tmp_path / "t.workbench", "--preset=c45", "--json").json["settings"]["seed"] == 5


def test_date_order_is_needed_only_for_a_used_column(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("day,x,y\n01/02/2024,01,a\n03/04/2024,20,b\n")
    assert "day or the month first" in run_cli("learn", path).err
    assert "x ≤ " in run_cli("learn", path, "--ignore", "day", "--number-columns", "x", "--preset", "id3").out
