"""The report sections that show the model's diagram and its rules."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.evaluation.results import Metric
from workbench.experiment.experiment import Run
from workbench.figures.document.blocks import (
    CONTENT_WIDTH,
    MAX_FIGURE_HEIGHT,
    DocumentBlock,
    FigureBlock,
    Paragraph,
    TableBlock,
)
from workbench.figures.tree.display_tree import DisplayTree
from workbench.figures.tree.drawing import TreeStyle, create_run_style, layout_tree
from workbench.figures.tree.expansion import compute_fit_zoom, expand_to_leaf_count
from workbench.figures.tree.options import ImageOptions
from workbench.figures.tree.page_layout import TreePageLayout
from workbench.model.formatting import (
    format_condition,
    format_count,
    format_decision,
    format_percentage,
    format_target_value,
    format_weight,
    get_path_conditions,
    get_weight_fraction,
    merge_conditions,
    replace_unprintable,
)
from workbench.model.rules import Model, RuleList, get_used_columns
from workbench.model.tree import Tree
from workbench.objective.regression import MEAN, RANGE_HIGH, RANGE_LOW
from workbench.objective.row_costs import compute_expected_payoffs
from workbench.text.summaries import format_metric

# Text at this zoom is about 6 points high.
_MIN_ZOOM = 0.66
_MAX_TREE_RULES, _MAX_LIST_RULES = 20, 60
_MAX_CATEGORIES = 6
_MAX_BRANCHES = 30


def list_used_feature_names(model: Model) -> list[str]:
    return [model.schema.inputs[column].name for column in get_used_columns(model)]


def describe_prediction_range(model: Model) -> str:
    """Describe the lowest and highest predictions of a regression tree; "" for classes or a single leaf."""
    if not model.schema.is_regression or model.n_leaves < 2:
        return ""
    predictions = model.decisions[model.leaf_indices]
    mean = model.objective.estimate_outputs(model.statistics[:1])[0, MEAN]
    low, high, mean_text = (
        format_target_value(model, value) for value in (predictions.min(), predictions.max(), mean)
    )
    return f"Its predictions run from {low} to {high}, around a mean of {mean_text}."


def build_tree_section(run: Run) -> Iterator[DocumentBlock]:
    """Yield the tree diagram. A rule list has none, because its source tree makes different decisions."""
    tree = run.model
    if not isinstance(tree, Tree):
        return
    if len(tree.nodes) == 1:
        decision = format_decision(tree, tree.decisions[0])
        outcome = f"predicts {decision}" if tree.schema.is_regression else f'decides "{decision}"'
        yield Paragraph(f"The tree has no split: it {outcome} for every row.")
        return
    if tree.nodes.n_children[0] > _MAX_BRANCHES:
        root_feature = tree.schema.inputs[tree.nodes.column[0]].name
        yield Paragraph(
            f'The first test, of "{root_feature}", has {tree.nodes.n_children[0]:,} branches: '
            "too many to draw."
        )
        return
    page_layout, is_complete = _fit_tree_to_page(tree, create_run_style(run))
    destination = "decision" if run.ranked_class is None else "segment"
    bars = "The bars show the mix of classes"
    if tree.schema.is_regression:
        destination, bars = "prediction", f'The box plots show the spread of "{tree.schema.target}"'
    yield FigureBlock(
        page_layout,
        f"Start at the box of all rows, and follow the conditions that a case meets to its {destination}. "
        f"{bars} among the training rows."
        + ("" if is_complete else f" Of the {tree.n_leaves:,} leaves, some are folded away."),
    )


def _fit_tree_to_page(tree: Tree, style: TreeStyle) -> tuple[TreePageLayout, bool]:
    """Lay out as much of `tree` as is legible on a page, and return whether that is all of it."""
    display_tree = DisplayTree(tree)
    for max_leaves in (32, 24, 20, 16, 14, 12, 10, 8, 6, 5, 4, 3, 2):
        expanded = expand_to_leaf_count(display_tree, max_leaves, rate_class=style.rate_class)
        drawings = [
            layout_tree(display_tree, expanded, replace(style, horizontal=horizontal))
            for horizontal in (False, True)
        ]
        # Prefer the top-down layout whenever it is legible.
        zooms = [
            min(compute_fit_zoom(drawing, CONTENT_WIDTH - 16, MAX_FIGURE_HEIGHT - 60), _MIN_ZOOM)
            for drawing in drawings
        ]
        if max(zooms) == _MIN_ZOOM:
            break
    page_layout = TreePageLayout(drawings[zooms.index(max(zooms))], ImageOptions())
    return page_layout, len(expanded) >= int(np.count_nonzero(tree.nodes.n_children))


def build_rules_section(run: Run) -> Iterator[DocumentBlock]:
    model = run.model
    schema, sizes = model.schema, model.counts.sum(axis=1)
    if isinstance(model, RuleList):
        introduction = "The first rule that fits a case decides it."
        leaf_indices = list(range(min(len(model.rules), _MAX_LIST_RULES)))
        conditions = [merge_conditions(model.rules[leaf_index]) for leaf_index in leaf_indices]
    elif len(model.nodes) > 1:
        introduction = "Each leaf of the tree is a rule. Those that cover the most rows come first."
        leaves = np.flatnonzero((model.nodes.n_children == 0) & (sizes > 0))
        leaf_indices = leaves[np.argsort(-sizes[leaves], kind="stable")[:_MAX_TREE_RULES]].tolist()
        conditions = [get_path_conditions(model, leaf_index) for leaf_index in leaf_indices]
    else:
        return
    rows: list[tuple[str, ...]] = []
    matrix, payoff_texts = run.config.cost_matrix, None
    metric = Metric.from_matrix(matrix)
    if matrix and (matrix.decisions or matrix.has_formulas):
        totals = compute_expected_payoffs(model.objective, matrix, schema.classes, model.statistics)
        payoffs = [totals[index, model.decisions[index]] / (sizes[index] or 1) for index in leaf_indices]
        payoff_texts = [format_metric(payoff, metric, max(map(abs, payoffs)) / 100) for payoff in payoffs]
    for leaf_index, rule in zip(leaf_indices, conditions, strict=True):
        decision = model.decisions[leaf_index]
        accuracy_text = (
            format_percentage(model.counts[leaf_index, decision] / sizes[leaf_index])
            if sizes[leaf_index] and model.decides_classes
            else ""
        )
        text = "\nand ".join(
            replace_unprintable(format_condition(schema, condition, _MAX_CATEGORIES)) for condition in rule
        )
        rows.append(
            (
                str(model.leaf_numbers[leaf_index]),
                text or "otherwise",
                format_decision(model, decision),
                format_weight(model.row_counts[leaf_index]),
                *[format_percentage(get_weight_fraction(model, leaf_index))] * model.is_weighted,
                *[accuracy_text] * model.decides_classes,
                *([] if payoff_texts is None else [payoff_texts[len(rows)]]),
                *([_format_range(model, leaf_index)] if schema.is_regression else []),
            )
        )
    yield Paragraph(introduction, "lead")
    number_titles = ["Rows", *["Weight"] * model.is_weighted, *["Right"] * model.decides_classes]
    number_titles += [metric.label] * (payoff_texts is not None)
    number_titles += ["80 % range"] * schema.is_regression
    outcome_title, alignments = ("Predict", "><>") if schema.is_regression else ("Decide", "><<")
    titles = ("Leaf" if isinstance(model, Tree) else "Rule", "If", outcome_title, *number_titles)
    yield TableBlock(titles, tuple(rows), alignments + ">" * len(number_titles))
    remark = "Rows and the share decided rightly are counted on the training rows."
    if payoff_texts is not None:
        remark = "The figures are those of the training rows."
    if schema.is_regression:
        remark = "Rows are training rows. About 80 % of a leaf's new cases lie in its range."
    if isinstance(model, Tree) and model.nodes.has_default_branches:
        remark += " A case that fits no branch of a split takes the branch with the most rows."
    if matrix and model.decides_classes:
        remark += " Since mistakes differ in cost, the best decision is not always the commonest class."
    if omitted_count := model.n_leaves - len(leaf_indices):
        omitted_percentage = format_percentage(
            1 - model.row_counts[leaf_indices].sum() / get_training_weight(model)
        )
        remark += (
            f" Not listed: {format_count(omitted_count, 'further rule')}, "
            f"for {omitted_percentage} of the rows."
        )
    yield Paragraph(remark, "remark")


def _format_range(model: Model, leaf_index: int) -> str:
    limits = model.outputs[leaf_index, [RANGE_LOW, RANGE_HIGH]]
    return " to ".join(format_target_value(model, limit) for limit in limits)


def get_training_weight(model: Model) -> float:
    return float(model.row_counts[0] if isinstance(model, Tree) else model.row_counts.sum())
