"""Rule post-pruning: converts a tree to an ordered list of simplified rules."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from workbench.base.arrays import FloatArray, IntArray
from workbench.base.errors import WorkbenchError
from workbench.base.progress import Progress
from workbench.learning.builder.grow import grow_tree
from workbench.learning.constraints import list_constrained_columns
from workbench.learning.pruning.rule_simplification import (
    build_branch_terms,
    get_parents_and_branches,
    simplify_rules,
)
from workbench.learning.splitters import format_holdout_note, split_holdout
from workbench.learning.strategy import PruningStrategy
from workbench.learning.task import FitResult, Task
from workbench.model.nodes import Nodes
from workbench.model.rule_evaluation import NO_RULE, ConditionTerms, Conjunctions, find_first_matches
from workbench.model.rules import RuleList
from workbench.model.split import Condition
from workbench.model.tree import Tree

# Every rule is evaluated on every holdout row, so without a limit the time is quadratic in rows.
MAX_HOLDOUT_ROWS = 50_000
_GROUP_BITS = 53


def extract_rule_list(tree: Tree, holdout_task: Task, task: Task) -> RuleList:
    """Return rules simplified and ordered on `holdout_task`, with counts from all rows of `task`."""
    terms = build_branch_terms(tree.nodes)
    rules, errors = simplify_rules(tree, terms, holdout_task)
    order = np.lexsort((rules.lengths, np.round(errors, 12)))
    rules = rules.take(order[rules.lengths[order] > 0])
    rules = Conjunctions(rules.lengths, _find_canonical_nodes(tree.nodes)[rules.conditions])
    if (max_rules := task.settings["max_leaves"]) is not None:
        rules = _select_best_rules(terms, rules, task, max_rules - 1)
    counts = _count_classes_by_rule(_match_rules(terms, rules, task, 1)[0], len(rules.lengths), task)
    decisions = task.objective.predict(_compute_probabilities(counts, task))

    # Shadowed rules match no rows, and trailing rules may only repeat the default decision.
    kept = np.flatnonzero(counts[:-1].any(axis=1))
    if not counts[-1].any() and len(kept):
        decisions[-1] = decisions[kept[-1]]
    differing = np.flatnonzero(decisions[kept] != decisions[-1])
    kept, merged = np.split(kept, [differing[-1] + 1 if len(differing) else 0])
    counts = np.vstack([counts[kept], counts[merged].sum(axis=0) + counts[-1]])
    conditions = (*_build_conditions(tree.nodes, rules.take(kept), task.progress), ())
    return RuleList(tree.schema, conditions, counts, _compute_probabilities(counts, task), task.objective)


def _match_rules(terms: ConditionTerms, rules: Conjunctions, task: Task, depth: int) -> IntArray:
    """Return each row's first `depth` matching rules. The default rule has the last index."""
    rule_indices = find_first_matches(terms, rules, task.dataset.features, task.rows, depth, task.progress)
    task.progress.raise_if_cancelled()
    return np.where(rule_indices == NO_RULE, len(rules.lengths), rule_indices).astype(np.int32)


def _count_classes_by_rule(rule_indices: IntArray, n_rules: int, task: Task) -> FloatArray:
    n_classes = task.dataset.n_classes
    counts = np.bincount(
        rule_indices.astype(np.int64) * n_classes + task.labels, task.weights, (n_rules + 1) * n_classes
    )
    return counts.astype(np.float64).reshape(-1, n_classes)


def _compute_probabilities(counts: FloatArray, task: Task) -> FloatArray:
    return task.objective.estimate_outputs(
        np.where(counts.any(axis=1, keepdims=True), counts, task.class_counts), task.settings["smoothing"]
    )


def _find_canonical_nodes(nodes: Nodes) -> IntArray:
    """Map each node to one representative of all nodes that have the same incoming condition."""
    parents, branches = get_parents_and_branches(nodes)
    owners = np.repeat(nodes.first_child, nodes.n_values) + nodes.value_branches
    # A category set is encoded as a bitmask. A set that does not fit is treated as unique.
    groups = np.bincount(owners, 2.0 ** np.minimum(nodes.value_codes, _GROUP_BITS), len(nodes))
    groups = np.where(groups < 2.0**_GROUP_BITS, groups, -np.arange(len(nodes)))
    is_nominal = nodes.n_values[parents] > 0
    condition_keys = (
        4 * nodes.column[parents] + 2 * (branches * ~is_nominal) + (nodes.missing[parents] == branches)
    )
    keys = np.array(
        [nodes.upper[parents], np.where(is_nominal, groups, nodes.threshold[parents]), condition_keys]
    )
    order = np.lexsort(keys)
    first = np.append(True, np.diff(keys.view(np.int64)[:, order]).any(axis=0))
    canonical_nodes = np.empty(len(nodes), np.int32)
    canonical_nodes[order] = order[first][np.cumsum(first) - 1]
    return canonical_nodes


def _select_best_rules(
    terms: ConditionTerms, rules: Conjunctions, task: Task, max_rules: int
) -> Conjunctions:
    """Drop rules in batches down to `max_rules`, by the loss that their rows add at their next match."""
    while (n_rules := len(rules.lengths)) > max_rules:
        first, second = _match_rules(terms, rules, task, 2)
        counts = _count_classes_by_rule(first, n_rules, task)
        decisions = task.objective.predict(_compute_probabilities(counts, task))
        extra_losses = task.loss[task.labels, decisions[second]] - task.loss[task.labels, decisions[first]]
        loss_reductions = np.bincount(first, extra_losses * task.weights, n_rules + 1)[:-1]
        sizes = counts[:-1].sum(axis=1)
        n_dropped = int(np.count_nonzero(sizes == 0)) or max((n_rules - max_rules) // 8, 1)
        rules = rules.take(np.sort(np.lexsort((sizes, np.round(loss_reductions, 9), sizes > 0))[n_dropped:]))
    return rules


def _build_conditions(nodes: Nodes, rules: Conjunctions, progress: Progress) -> list[tuple[Condition, ...]]:
    used = np.flatnonzero(np.bincount(rules.conditions))
    parents, branches = (array[used].tolist() for array in get_parents_and_branches(nodes))
    get_split, node_conditions = lru_cache(1)(nodes.get_split), np.empty(len(nodes), object)
    for node, parent, branch in zip(used.tolist(), parents, branches, strict=True):
        progress.raise_if_cancelled()
        node_conditions[node] = get_split(parent).get_condition(branch)
    flat_conditions = tuple(node_conditions[rules.conditions])
    return [flat_conditions[start:end] for start, end in pairwise([0, *np.cumsum(rules.lengths).tolist()])]


def _fit_model(task: Task) -> FitResult:
    if constrained_columns := list_constrained_columns(task.dataset.schema):
        raise WorkbenchError(
            "Rule post-pruning (--pruning rules) cannot obey the monotonic constraint on "
            f'"{constrained_columns[0].name}". Choose another pruning method, or remove the constraint.'
        )
    training_task, holdout_task = split_holdout(task, MAX_HOLDOUT_ROWS)
    unpruned_tree, notes = grow_tree(training_task).tree, (format_holdout_note(training_task, holdout_task),)
    return FitResult(
        extract_rule_list(unpruned_tree, holdout_task if len(holdout_task.rows) else training_task, task),
        unpruned_tree,
        task.rows,
        notes,
    )


STRATEGY = PruningStrategy(
    key="rules",
    label="Rule post-pruning",
    help="Turn each leaf into a rule, and drop the conditions that do not help on held-out rows.",
    position=50,
    needs_classes=True,
    learn=_fit_model,
)
