import numpy as np
import pytest

from tests.support.lending import (
    CLASSES,
    CONSTANT_DECISIONS,
    DECISIONS,
    THREE_DECISIONS,
    TWO_DECISIONS,
    compute_cash_flows,
    generate_loans,
    predict_decision_names,
    run_loans,
    sum_chosen_flows,
)
from workbench.base.errors import WorkbenchError
from workbench.experiment.preparation import resolve_config
from workbench.learning.builder.candidates import rank_splits
from workbench.learning.editing import grow_node, prune_node
from workbench.learning.settings import Settings
from workbench.model.formatting import format_model
from workbench.objective.cost_matrix import CostMatrix
from workbench.table.column import Role
from workbench.table.recipe.recipe import Recipe

METHODS = ["auto", "none", "chi-square", "mdl", "reduced-error", "rules", "error-based", "cost-complexity"]
FRAME, _ = generate_loans(600)
CLASS_DECISIONS = CostMatrix(CLASSES, ((0, 1), (5, 0)))


def make_settings(method):
    return Settings() if method == "auto" else Settings("cart", {"pruning": method, "inner_folds": 3})


def fit_loans(matrix, method, frame=FRAME):
    return run_loans(frame, matrix, settings=make_settings(method)).run.model


def transform_cells(matrix, template, class_name=None):
    """Return `matrix` with each cell of `class_name` (default: all) formatted into `template`."""
    values = tuple(
        tuple(template.format(cell) if class_name in (None, actual) else cell for cell in row)
        for actual, row in zip(matrix.classes, matrix.values, strict=True)
    )
    return CostMatrix(matrix.classes, values, matrix.benefits, matrix.decisions)


def compute_profit_fraction(model, frame, probabilities):
    flows = compute_cash_flows(frame, probabilities)[list(model.decision_names)]
    return sum_chosen_flows(flows, predict_decision_names(model, frame)) / flows.max(axis=1).sum()


def test_formula_without_columns_is_a_number():
    assert transform_cells(CLASS_DECISIONS, "=({} + 1) * 2 / 2 - 1") == CLASS_DECISIONS


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("matrix", [CLASS_DECISIONS, CONSTANT_DECISIONS])
def test_constant_formulas_and_class_offsets_give_the_plain_tree(matrix, method):
    expected = fit_loans(matrix, method)
    for variant in (transform_cells(matrix, "{} + 0 * rate"), transform_cells(matrix, "{} + amount", "bad")):
        model = fit_loans(variant, method)
        assert variant.has_formulas
        assert format_model(model) == format_model(expected)
        assert np.allclose(model.probabilities, expected.probabilities)


@pytest.mark.parametrize("method", METHODS)
def test_class_offset_changes_no_decision_under_row_costs(method):
    shifted = transform_cells(THREE_DECISIONS, "{} + 7.3 * amount * score", "good")
    assert format_model(fit_loans(shifted, method)) == format_model(fit_loans(THREE_DECISIONS, method))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("matrix", [THREE_DECISIONS, CONSTANT_DECISIONS])
def test_each_leaf_takes_the_decision_with_the_best_sum(matrix, method):
    experiment = run_loans(FRAME, matrix, settings=make_settings(method))
    model, dataset = experiment.run.model, resolve_config(experiment.source, experiment.config).task.dataset
    is_bad = (FRAME["status"] == "bad").to_numpy()
    flows = (
        compute_cash_flows(FRAME, is_bad).to_numpy()
        if matrix.has_formulas
        else np.array(matrix.values)[is_bad * 1]
    )
    leaves = model.predict(dataset.features).leaf_indices
    assert model.decision_names == DECISIONS and len(set(leaves)) > 1
    for leaf in set(leaves):
        sums = flows[leaves == leaf].sum(axis=0)
        assert sums[model.decisions[leaf]] == pytest.approx(sums.max())
        assert model.row_counts[leaf] == np.count_nonzero(leaves == leaf)


@pytest.mark.parametrize("method", ["auto", "mdl", "reduced-error", "cost-complexity"])
def test_tree_splits_on_a_rate_that_is_independent_of_the_class(method):
    (frame, _), held_out = (generate_loans(6000, seed, score_effect=0, log_odds=-1.4) for seed in (1, 2))
    model = fit_loans(TWO_DECISIONS, method, frame)
    assert model.schema.inputs[model.nodes.column[0]].name == "rate"
    assert compute_profit_fraction(model, *held_out) >= 0.9
    flows = compute_cash_flows(*held_out)[["accept", "reject"]]
    assert flows.sum().max() / flows.max(axis=1).sum() < 0.5


def test_auto_refers_by_amount_and_risk():
    model = fit_loans(THREE_DECISIONS, "auto", generate_loans(4000, 1)[0])
    assert compute_profit_fraction(model, *generate_loans(20_000, 2)) >= 0.93


def test_manual_growth_and_split_ranking_use_row_costs():
    frame, _ = generate_loans(3000, 1, score_effect=0, log_odds=-1.4)
    experiment = run_loans(frame, TWO_DECISIONS, settings=make_settings("mdl"))
    task = resolve_config(experiment.source, experiment.config).task
    tree = grow_node(prune_node(experiment.run.model, 0), 0, task, 1)
    assert tree.nodes.column[0] == rank_splits(task)[0].split.column == list(frame).index("rate")
    assert [tree.decision_names[decision] for decision in tree.decisions[1:]] == ["reject", "accept"]


def test_missing_amount_leaves_a_row_out_only_if_its_class_needs_it():
    frame = FRAME.assign(loss=np.where(FRAME["status"] == "bad", 0.6 * FRAME["amount"], np.nan))
    blank_rows = frame.index[frame["status"] == "bad"][:7]
    frame.loc[blank_rows, "loss"] = np.nan
    matrix = CostMatrix(CLASSES, (("rate * amount", 0), ("-loss", 0)), benefits=True)
    config = {"recipe": Recipe().with_role("loss", Role.IGNORED), "settings": make_settings("mdl")}
    run = run_loans(frame, matrix, with_evaluation=True, **config).run
    expected = run_loans(frame.drop(blank_rows), matrix, **config).run.model
    assert format_model(run.model) == format_model(expected)
    assert "loss" not in [schema.name for schema in run.model.schema.inputs]
    assert run.evaluation.confusion.sum() == len(frame) - 7
    for notes in (run.fit_result.notes, run.evaluation.notes):
        assert any("an amount in the matrix is missing: 7 (7 of" in note for note in notes)


@pytest.mark.parametrize(
    ("formula", "message"),
    [("amuont", "amuont"), ("region", "must give a number"), ("amount / 0", "missing in every row"),
     ("amount * 1e100", "within"), ("amount *", "")],
)  # fmt: skip
def test_invalid_formula_names_its_cell(formula, message):
    with pytest.raises(WorkbenchError, match=f'actual "bad", predicted "good".*{message}'):
        run_loans(FRAME, CostMatrix(CLASSES, ((0, 1), (formula, 0))))
