"""The automatic choice of groups and time order, through the command line and the pipeline."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.cli_runner import run_cli
from tests.support.dependent_tables import (
    GENERATORS,
    generate_duplicated,
    generate_grouped,
    generate_independent,
    generate_time_ordered,
)
from tests.support.frames import make_table
from workbench import TreeClassifier, TreeRegressor
from workbench.evaluation.splits import make_splits
from workbench.evaluation.validation_plan import ValidationMethod, ValidationPlan
from workbench.experiment.experiment import Experiment
from workbench.experiment.pipeline import run_experiment
from workbench.experiment.preparation import resolve_config
from workbench.experiment.run_config import RunConfig
from workbench.formats.experiment_file import load_experiment
from workbench.learning.settings import Settings
from workbench.learning.splitters import create_splitter, split_holdout
from workbench.table.source import Source


def generate_frame(generator, row_count=600, has_signal=False, seed=1):
    return generator(np.random.default_rng(seed), row_count, has_signal)[0]


def resolve_task(frame):
    return resolve_config(Source(make_table(frame, "y"), "table"), RunConfig()).task


@pytest.fixture
def run_command(tmp_path):
    def run_command(frame, *options, command="evaluate"):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return run_cli(command, tmp_path / "table.csv", "--preset", "id3", "--json", *options)

    return run_command


@pytest.mark.parametrize(
    ("kind", "expected", "disabling_option"),
    [
        ("duplicated", ("cross-validation", None, None), "--group"),
        ("grouped", ("cross-validation", "patient_id", None), "--group"),
        ("time-ordered", ("forward-chaining", None, "date"), "--time"),
    ],
)
def test_noise_beats_the_baseline_only_with_detection_off(run_command, kind, expected, disabling_option):
    frame = generate_frame(GENERATORS[kind])
    result = run_command(frame).json
    assert tuple(result["validation"][key] for key in ("method", "group", "time")) == expected
    assert not result["beats_baseline"] and any("because" in note for note in result["notes"])
    result = run_command(frame, disabling_option, "none").json
    assert result["validation"] == {
        "method": "cross-validation",
        "group": None,
        "time": None,
        "duplicates": 0,
    }
    assert result["beats_baseline"]


def test_a_detected_column_is_an_input_only_if_included(run_command):
    frame = generate_frame(generate_grouped)[["patient_id", "d", "y"]]
    result = run_command(frame, "--max-depth", 1, command="learn").json
    assert (
        result["root"] == "d"
        and '"patient_id" is not an input, because it is an identifier.' in result["notes"]
    )
    assert run_command(frame, "--include", "patient_id", command="learn").json["root"] == "patient_id"
    for option in ("--include", "--ignore"):
        assert run_command(frame, option, "patient_id").json["validation"]["group"] == "patient_id"


@pytest.mark.parametrize(
    ("name", "value_count", "is_group"),
    [
        *(
            (name, 50, True)
            for name in ("CustomerNo", "userid", "ID", "Account Number", "loan_id", "patient")
        ),
        ("patient_id", 6, True),
        *((name, 50, False) for name in ("paid", "week_no", "region_id", "number of calls", "customer_age")),
        ("store_id", 6, False),
        ("subject", 6, False),
        ("customer_id", 300, False),
    ],
)
def test_identifier_detection(name, value_count, is_group):
    frame = generate_frame(generate_independent, 300).assign(**{name: np.arange(300) % value_count})
    assert resolve_task(frame).dataset.dependence.group_name == (name if is_group else None)


def test_copies_under_different_identifiers_share_a_fold():
    frame = generate_frame(generate_duplicated).assign(customer_id=np.arange(600) % 550)
    splits = make_splits(resolve_task(frame), ValidationPlan())
    for split in (splits[index] for index in range(10)):
        training, test = frame.iloc[split.task.rows], frame.iloc[split.test_rows]
        assert training.merge(test, on=list("abcd")).empty and training.merge(test, on="customer_id").empty


def test_duplicates_are_grouped_only_beyond_chance():
    random = np.random.default_rng(0)
    few = pd.DataFrame(random.integers(4, size=(2000, 4)), columns=list("abcy"))
    redundant = few.assign(**{f"copy {index}": few.a * 4 + few.b for index in range(6)})
    for frame in (few, few[:100], redundant):
        assert resolve_task(frame).dataset.fold_groups is None
    narrow = pd.concat([generate_frame(generate_independent, 300)[["a", "b", "y"]]] * 3)
    assert np.mean(resolve_task(narrow).dataset.fold_groups >= 0) > 0.95


def test_which_dates_are_a_time_order():
    def detect_time(frame):
        return resolve_task(frame).dataset.times is not None

    spells = generate_frame(generate_time_ordered, 900)
    trend = spells.assign(y=np.where(np.arange(900) > 600, "yes", "no"))
    shuffled_rows = np.random.default_rng(0).permutation(900)
    assert all(map(detect_time, (spells, spells[::-1], spells.iloc[shuffled_rows], trend)))
    assert not detect_time(trend.iloc[shuffled_rows])
    assert not detect_time(trend.rename(columns={"date": "date_of_birth"}))
    assert not detect_time(spells.assign(y=spells.y.to_numpy()[shuffled_rows]))
    # Sorted by class within each day, which is no dependence on the day.
    daily = spells.assign(date=spells.date.dt.floor("D"), y=spells.y.to_numpy()[shuffled_rows])
    assert not detect_time(daily.sort_values(["date", "y"]))


@pytest.mark.parametrize("with_groups", [False, True])
def test_outer_and_inner_folds_train_on_earlier_rows_of_other_groups(with_groups):
    frame = generate_frame(generate_time_ordered, 900)
    frame["date"] = frame.date.dt.floor("D")
    frame["customer_id"] = np.arange(900) % (24 if with_groups else 900)
    task = resolve_task(frame)
    outer = create_splitter(task, 10, 0)
    training_task = outer.split_task(task, 9)[0]
    inner = create_splitter(training_task, 4, 0)
    pairs = [outer.split_task(task, fold) for fold in range(10)] + [split_holdout(training_task)]
    for training, test in pairs + [inner.split_task(training_task, fold) for fold in range(4)]:
        assert frame.date[training.rows].max() < frame.date[test.rows].min()
        assert not set(frame.customer_id[training.rows]) & set(frame.customer_id[test.rows])


def test_holdouts_in_time_order_are_the_latest_rows(run_command):
    frame = generate_frame(generate_time_ordered)
    for options, expected_rows in (
        (("--test-from", "2022-01-20"), frame[frame.date >= "2022-01-20"]),
        (("--hold-out", 0.25), frame[450:]),
    ):
        confusion = run_command(frame, *options).json["confusion"]
        assert {name: sum(row.values()) for name, row in confusion.items()} == dict(
            expected_rows.y.value_counts()
        )
    plan = ValidationPlan(ValidationMethod.FROM_DATE, test_start=pd.Timestamp("2022-01-20").timestamp())
    resolved = resolve_config(Source(make_table(frame, "y"), "table"), RunConfig(validation_plan=plan))
    assert resolved.create_training_task(resolved.task.progress).rows.tolist() == list(range(19 * 24))


def test_explicit_choices_win(run_command):
    frame = generate_frame(generate_time_ordered, 200)
    frame.insert(1, "year", np.arange(200) % 20)
    assert run_command(frame, "--time", "year").json["validation"]["time"] == "year"
    repeated = run_command(frame, "--repeats", 2).json
    assert repeated["method"] == "2 × 10-fold cross-validation"
    assert any("ignores that order" in note for note in repeated["notes"])
    assert run_command(frame, "--folds", 4).json["method"] == "forward chaining over 4 periods"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--time", "date", "--repeats", 2), 'cannot follow the order of the time column "date"'),
        (("--time", "label"), "must hold dates, numbers or ordered categories"),
        (("--time", "y"), "to --target or --time, not both"),
        (("--time", "constant"), "too few values"),
        (("--test-from", "2030-01-01"), 'No row has a "date" on or after 2030-01-01'),
        (("--test-from", "soon"), "needs a date"),
        (("--test-from", "2022-01-03", "--time", "none"), "needs a time column"),
    ],
)
def test_invalid_time_options(run_command, options, message):
    frame = generate_frame(generate_time_ordered, 100).assign(label=["p", "q"] * 50, constant=1)
    result = run_command(frame, "--target", "y", *options)
    assert result.status and message in result.err


def test_training_rows_in_a_test_table_are_left_out(run_command, tmp_path):
    frame, new_rows = generate_frame(generate_independent), generate_frame(generate_independent, 80, seed=2)
    results = []
    for test_frame in (new_rows, pd.concat([frame[:200], new_rows]), frame[:200]):
        test_frame.to_csv(tmp_path / "test.csv", index=False)
        results.append(run_command(frame, "--test", tmp_path / "test.csv"))
    assert results[1].json["confusion"] == results[0].json["confusion"]
    assert [result.json["validation"]["duplicates"] for result in results[:2]] == [0, 200]
    assert "All 200 rows of the test table test.csv are training rows" in results[2].err
    assert (
        run_command(frame, "--test", tmp_path / "test.csv", "--group", "none").json["accuracy"]["mean"] == 1
    )


def test_chance_matches_in_a_test_table_are_scored(run_command, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(5, size=(500, 4)), columns=list("abcy"))
    frame[400:].to_csv(tmp_path / "test.csv", index=False)
    assert run_command(frame[:400], "--test", tmp_path / "test.csv").json["validation"]["duplicates"] == 0


def test_period_scores_match_the_saved_decisions(run_command, tmp_path):
    frame, path = generate_frame(generate_time_ordered), tmp_path / "saved.workbench"
    run_command(frame, "--save", path, "--evaluate", command="learn")
    evaluation = load_experiment(path).run.evaluation
    is_yes, periods = (frame.y == "yes").to_numpy(), evaluation.periods
    assert periods.class_rates[:, 1] == pytest.approx(is_yes.reshape(15, 40).mean(axis=1))
    assert periods.test[5:] == pytest.approx(
        (evaluation.decisions == is_yes).reshape(15, 40).mean(axis=1)[5:]
    )
    assert np.isnan(periods.test[:5]).all() and periods.has_shift and periods.start_labels[1] == "2022-01-02"


def test_a_saved_experiment_keeps_detection_off(run_command, tmp_path):
    path = tmp_path / "saved.workbench"
    run_command(generate_frame(generate_grouped), "--group", "none", "--save", path, command="learn")
    assert run_cli("evaluate", path, "--hold-out", 0.3, "--json").json["validation"]["group"] is None


def test_periods_show_the_auc_of_a_ranking():
    frame = generate_frame(generate_time_ordered, has_signal=True)
    plan = ValidationPlan(ValidationMethod.HOLDOUT, holdout_fraction=0.4)
    config = RunConfig(settings=Settings("auto", {"goal": "rank"}), validation_plan=plan)
    source = Source(make_table(frame, "y"), "table")
    run = run_experiment(Experiment(source, config)).run
    rates = run.model.predict([column.values for column in source.table.columns[:-1]]).probabilities[:, 1]
    expected = roc_auc_score(frame.y[-40:], rates[-40:])
    assert expected != 0.5 and run.evaluation.periods.test[-1] == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
@pytest.mark.parametrize(
    ("generator", "parameter"), [(generate_grouped, "group"), (generate_time_ordered, "time")]
)
def test_estimator_parameters(estimator, generator, parameter):
    frame = generate_frame(generator)
    name = frame.columns[0]
    X, y = frame[[name, "d"]], (frame.y == "yes").astype(int)
    detected, chosen, disabled = (
        estimator("cart", **{parameter: value}).fit(X, y) for value in (None, name, "none")
    )
    assert name in disabled.to_text() and name not in detected.to_text()
    assert chosen.to_text() == detected.to_text() and chosen.feature_names_in_.tolist() == [name, "d"]
    assert np.array_equal(chosen.predict(X), detected.predict(X))


def test_missing_and_unseen_cells_of_a_test_table(run_command, tmp_path):
    frame = pd.DataFrame({"plan": ["a", "b"] * 50, "unused": np.arange(100) // 50, "y": ["no", "yes"] * 50})
    path = tmp_path / "test.csv"
    frame[:20].assign(plan=[None] * 3 + ["c"] * 2 + ["a"] * 15, unused=None).to_csv(path, index=False)
    assert [note for note in run_command(frame, "--test", path).json["notes"] if "test table" in note] == [
        'In the test table, "plan" has 3 missing cells.',
        'In the test table, "plan" has 2 cells with a value unknown to the model.',
    ]
    frame[:20].assign(plan=None).to_csv(path, index=False)
    refusal = run_command(frame, "--test", path).err
    assert '"plan", which is empty in all 20 rows' in refusal and "--allow-empty-columns" in refusal
    assert run_command(frame, "--test", path, "--allow-empty-columns").json["accuracy"]["mean"] == 0.5


def test_a_shifting_rate_widens_the_interval():
    task = resolve_task(generate_frame(generate_time_ordered))
    shuffled_times = np.random.default_rng(0).permutation(task.dataset.times)
    steady_task = replace(task, dataset=replace(task.dataset, times=shuffled_times))
    shifting, steady = (make_splits(item, ValidationPlan()).sampling for item in (task, steady_task))
    assert steady.test_train_ratio < 0.15 and shifting.test_train_ratio > 0.25
    assert shifting.effective_sample_size < steady.effective_sample_size / 10
