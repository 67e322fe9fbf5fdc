"""The builder's entry point: grows an unpruned tree for a task."""

from dataclasses import dataclass, replace

import numpy as np

from workbench.base.arrays import BoolArray, FloatArray
from workbench.learning.builder import buffers
from workbench.learning.builder.assembly import assemble_nodes
from workbench.learning.builder.buffers import COUNTS, BuilderParams, EncodedFeatures
from workbench.learning.builder.criterion import SQUARED_ERROR, get_callback_addresses
from workbench.learning.builder.encoding import FeatureEncoding, get_encoding, make_root_samples
from workbench.learning.builder.numeric_target import BITS_PER_VARIANCE
from workbench.learning.builder.scheduler import Subtree, TreeBuilder
from workbench.learning.row_costs import reduce_row_costs, restore_row_costs
from workbench.learning.strategy import Criterion
from workbench.learning.task import Task
from workbench.model.tree import Tree
from workbench.objective.regression import RegressionObjective

# C4.5 leaves a nominal column out of the average gain if it has this many values per row.
_HIGH_CARDINALITY_RATIO = 0.3


@dataclass(frozen=True, eq=False)
class GrowthResult:
    """A tree and statistics of each node's split, which are 0 at leaves.

    `choice_bits` is log2 of the splittable features times the splits evaluated for the selected feature. For
    regression, a gain is the fraction of the node's squared error that the split removes.
    """

    tree: Tree
    choice_bits: FloatArray
    gains: FloatArray
    scores: FloatArray


def grow_tree(task: Task, cardinality_penalty: float = 0.0) -> GrowthResult:
    """Grow a tree.

    A high-cardinality feature's gain loses `cardinality_penalty` × its choice bits per row.
    """
    if task.has_row_costs:
        growth = grow_tree(reduce_row_costs(task), cardinality_penalty)
        return replace(growth, tree=restore_row_costs(growth.tree, task, task.rows))
    settings = task.settings
    size = len(task.rows) if task.dataset.has_sampling_weights else task.class_counts.sum()
    can_split = not task.is_pure and size >= 2 * settings["min_leaf"] - buffers.WEIGHT_TOLERANCE
    if can_split and task.dataset.features and settings["max_depth"] != 0:
        encoding = get_encoding(task.dataset, task.progress)
        builder = TreeBuilder(
            _make_params(task, encoding, cardinality_penalty),
            _make_features(task, encoding),
            settings["lookahead"],
            task.progress,
        )
        root = make_root_samples(task, encoding)
        del encoding  # It may no longer be cached.
        subtrees = builder.grow(root, task.statistics)
        del root
    else:
        int_fields, float_fields = (
            np.zeros((1, buffers.N_INT_FIELDS), np.int32),
            np.zeros((1, COUNTS + len(task.statistics))),
        )
        subtrees = [Subtree(int_fields, float_fields, np.zeros((0, 2), np.int32), -1, 0)]
    nodes, float_fields = assemble_nodes(task, subtrees)
    statistics = np.ascontiguousarray(float_fields[:, COUNTS:])
    outputs = task.objective.estimate_outputs(statistics, settings["smoothing"])
    tree = Tree(task.dataset.schema, nodes, statistics, outputs, task.objective)
    choice_bits, gains, scores = float_fields[:, [buffers.CHOICE_BITS, buffers.GAIN, buffers.SCORE]].T
    if task.is_regression:
        gains, scores = gains / BITS_PER_VARIANCE, scores / BITS_PER_VARIANCE
    return GrowthResult(tree, choice_bits, gains, scores)


def get_criterion(task: Task) -> Criterion:
    criterion: Criterion = SQUARED_ERROR if task.is_regression else task.settings.get_strategy("criterion")
    return criterion


def _make_params(task: Task, encoding: FeatureEncoding, cardinality_penalty: float) -> BuilderParams:
    settings = task.settings
    criterion, uses_c45_rules = get_criterion(task), settings["cautious_thresholds"]
    purity_address, score_address = get_callback_addresses(criterion)
    min_leaf, min_samples = float(settings["min_leaf"]), 0
    if task.dataset.has_sampling_weights:
        # The setting counts samples. The weight bound then only limits splits among fractions of rows.
        min_samples = settings["min_leaf"] if min_leaf > 1 else 0
        min_leaf = max(min_leaf * float(task.weights.min()), 2 * buffers.WEIGHT_TOLERANCE)
    return BuilderParams(
        purity=purity_address,
        score=score_address,
        needs_average_gain=criterion.needs_average_gain,
        needs_gain=criterion.needs_gain or uses_c45_rules,
        routing=int(settings.get_strategy("missing").routing),
        splits=buffers.SPLIT_KEYS.index(settings["splits"]),
        intervals=settings["intervals"],
        c45_threshold_rules=uses_c45_rules,
        min_leaf=min_leaf,
        min_samples=min_samples,
        max_depth=settings["max_depth"] or 1 << 62,
        tie_tolerance=1e-6 if uses_c45_rules else 1e-9,
        feature_cost_exponent=settings["thrift"] if task.column_costs.any() else 0.0,
        cardinality_penalty=float(cardinality_penalty),
        max_sample_weight=float(task.weights.max()),
        target_center=task.objective.center if isinstance(task.objective, RegressionObjective) else 0.0,
        n_classes=task.dataset.n_classes,
        n_sums=int(task.is_regression),
        n_statistics=len(task.statistics),
        n_columns=len(encoding.kind),
        n_sorted=len(encoding.sorted_entries),
        n_binned=len(encoding.kind) - len(encoding.sorted_entries),
        n_bins=len(encoding.bin_row),
        code_bytes=encoding.code_bytes,
    )


def find_averaged_columns(task: Task, encoding: FeatureEncoding) -> BoolArray:
    """Return a mask of the columns whose gain counts toward C4.5's average gain."""
    n_values = np.diff(encoding.first_bin) - 1
    is_high_cardinality = (encoding.kind > buffers.BINNED) & (
        n_values >= _HIGH_CARDINALITY_RATIO * task.class_counts.sum()
    )
    averaged: BoolArray = ~is_high_cardinality | is_high_cardinality.all()
    return averaged


def _make_features(task: Task, encoding: FeatureEncoding) -> EncodedFeatures:
    return EncodedFeatures(
        encoding.kind,
        encoding.slot,
        encoding.first_bin,
        encoding.first_bin[:-1][encoding.kind != buffers.SORTED],
        encoding.codes,
        encoding.bin_row,
        cost=np.array(task.column_costs, np.float64),
        in_average=find_averaged_columns(task, encoding).astype(np.int32),
        monotonic_sign=np.array([column.monotonic_sign for column in task.dataset.schema.inputs], np.int32),
        class_scores=task.class_scores,
        class_weights=task.class_weights,
        targets=task.dataset.targets,
        stop_flag=task.progress.stop_flag,
    )
