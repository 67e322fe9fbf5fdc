from dataclasses import replace

import pytest

from workbench.base.errors import WorkbenchError
from workbench.evaluation.validation_plan import HeldOutTable, ValidationMethod, ValidationPlan
from workbench.experiment.pipeline import evaluate_edited_run, run_experiment
from workbench.experiment.preparation import resolve_config
from workbench.formats.samples import load_sample
from workbench.learning.settings import Settings
from workbench.table.column import Table


@pytest.fixture(scope="module")
def credit():
    return load_sample("credit-g").with_config(settings=Settings("c45"))


def test_runs_are_kept_and_the_one_that_answers_the_request_is_shown(credit):
    twice = run_experiment(run_experiment(credit).with_config(cost_matrix=None), with_evaluation=False)
    assert [(element.number, element.evaluation is not None) for element in twice.runs] == [
        (1, True),
        (2, False),
    ]
    assert twice.current_run_number == 2
    assert replace(twice, config=credit.config).select_matching_run().current_run_number == 1
    assert twice.without_run(2).current_run_number == 1
    with pytest.raises(WorkbenchError, match="no run 3"):
        replace(twice, current_run_number=3)


def test_an_edited_tree_is_judged_on_the_test_table_or_else_on_its_training_rows(credit):
    source, learned = credit.source, run_experiment(credit).run
    edited = replace(learned, edited_tree=learned.fit_result.unpruned_tree)
    dataset = resolve_config(source, credit.config).task.dataset
    assert edited.model_evaluation is None
    assert evaluate_edited_run(edited, source, dataset).confusion.sum() == 1000
    head = Table(tuple(replace(column, values=column.values[:80]) for column in source.table.columns))
    plan = ValidationPlan(
        ValidationMethod.TEST_TABLE, test=HeldOutTable("head", "1", head), detect_groups=False
    )
    tested = replace(edited, config=replace(edited.config, validation_plan=plan))
    assert evaluate_edited_run(tested, source, dataset).confusion.sum() == 80
