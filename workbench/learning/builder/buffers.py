"""Data structures shared by the builder's kernels. Every array is flat, and is a pointer inside kernels.

A sample is a row with a weight: a fractionally routed row becomes a sample in each branch. A feature with few
values is binned into a histogram at each node. Any other is sorted once, and each node keeps its samples in
that order, which splitting preserves.

The search sums samples into tables with one row per bin, value or branch. A row holds the weight of each
class that is present at the node, and then `n_sums` sums of the samples' amounts. Regression has one class
and one sum.
"""

from typing import Any, NamedTuple

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray

# Kinds of column.
SORTED, BINNED, NOMINAL, ORDERED = range(4)
# The maximum distinct values of a binned numeric feature, and the maximum bins of an interval search.
MAX_BINS = 128
# A nominal feature with more categories incurs BuilderParams.cardinality_penalty.
MAX_UNPENALIZED_CATEGORIES = 20

# Ways to split a nominal column, in the order of SPLIT_KEYS.
MULTIWAY, BINARY, GROUPED = range(3)
SPLIT_KEYS = ("multiway", "binary", "grouped")

# A sorted-list entry is its sample index << SAMPLE_SHIFT, plus these flags. Missing values sort last.
SAMPLE_SHIFT = 2
NEW_VALUE_FLAG = 1
MISSING_FLAG = 2

# Tolerance for rounding error when a sum of fractional weights is compared with a minimum.
WEIGHT_TOLERANCE = 1e-6
NO_SPLIT = -np.inf

# Loops over a sorted list read this many entries ahead, also past its end, to prefetch samples.
PREFETCH_DISTANCE = 32
_MAX_HISTOGRAM_STACK_VALUES = 1 << 21


class BuilderParams(NamedTuple):
    purity: int
    score: int
    needs_average_gain: bool
    needs_gain: bool
    routing: int
    splits: int
    intervals: bool
    c45_threshold_rules: bool
    min_leaf: float  # A weight.
    min_samples: int
    max_depth: int
    tie_tolerance: float
    feature_cost_exponent: float
    cardinality_penalty: float
    max_sample_weight: float
    target_center: float
    n_classes: int
    n_sums: int
    n_statistics: int  # Stored for each node, as the objective defines them.
    n_columns: int
    n_sorted: int
    n_binned: int
    n_bins: int
    code_bytes: int


class EncodedFeatures(NamedTuple):
    """Feature arrays.

    A bin is one value of a binned feature; a feature's first bin holds its missing values.
    """

    kind: IntArray
    slot: IntArray  # Index among the sorted features, or among the binned features.
    first_bin: IntArray  # One more than there are columns.
    slot_first_bin: IntArray
    codes: Array  # Row by slot: a value's bin minus its feature's first bin, in code_bytes bytes.
    bin_row: IntArray  # A row that has the bin's value.
    cost: FloatArray
    in_average: IntArray
    monotonic_sign: (
        IntArray  # 1 if the mean class score, or target, must not fall as the feature rises; -1; or 0.
    )
    class_scores: FloatArray
    class_weights: FloatArray
    targets: FloatArray  # By row. Empty for classification.
    stop_flag: Array


class NodeSamples(NamedTuple):
    """A node's n samples at some offset, and its sorted lists, n entries each, at offset × n_sorted.

    Labels index only the classes present at the node.
    """

    rows: IntArray
    labels: IntArray
    weights: FloatArray
    entries: IntArray


# The search state of the current node and of the last feature searched.
STATE_DTYPE = np.dtype(
    [
        ("n_samples", np.int64),
        ("n_classes", np.int64),  # Those present, which are numbered from 0.
        ("width", np.int64),  # Of a table's row: n_classes + n_sums.
        ("gain_unit", np.float64),  # Makes the gains of different nodes comparable.
        ("weight", np.float64),
        ("cost_weighted_total", np.float64),  # Scaled by class weights.
        ("is_weighted", np.int64),  # Whether any sample weight may differ from 1.
        ("unsplit_purity", np.float64),
        ("histogram", np.int64),  # Index in the histogram stack.
        ("known_weight", np.float64),
        ("has_missing", np.int64),  # Whether threshold splits must route missing values.
        ("monotonic_sign", np.int64),  # The feature's, while its thresholds are searched.
        ("n_known", np.int64),  # Entries of a sorted list.
        ("n_values", np.int64),
        ("is_aggregated", np.int64),  # Whether thresholds index `scratch.order` instead of sorted entries.
        ("min_branch_weight", np.float64),
        ("purity", np.float64),
        ("purity_bound", np.float64),  # The purity reached by another feature; a lower one cannot win.
        ("choice_bits", np.float64),  # log2 of the number of candidate splits.
        ("n_branches", np.int64),
        # The first branch of a threshold split holds the values, or entries, from start up to end.
        ("start", np.int64),
        ("end", np.int64),
        ("missing_side", np.int64),  # The branch of a threshold split for missing values.
        ("imputed_category", np.int64),  # The category into which missing values are merged.
        ("route", np.int64),  # Split.missing
        ("n_candidates", np.int64),
        ("n_fractional", np.int64),
    ],
    align=True,
)
SearchState = Any


class ScratchBuffers(NamedTuple):
    # By sample.
    assignments: IntArray  # Pairs: the sample's branch, and its index there.
    packed_assignments: IntArray  # For two branches, the index << SAMPLE_SHIFT | the branch.
    amounts: FloatArray  # n_sums each: what the sample adds to a row's sums.
    # By class, and then by sum.
    classes: IntArray
    totals: FloatArray
    class_weights: FloatArray
    class_scores: FloatArray
    known: FloatArray
    missing: FloatArray
    left: FloatArray
    missing_branch: IntArray
    # Two branches by class.
    pair: FloatArray
    # A stack of bin-by-class tables. Each is zero unless its node is current or has inherited it.
    histograms: FloatArray
    occupancy: Array  # For each table, a bit for each bin that may be filled.
    # By value present in the column, or by branch; some also by class.
    codes: IntArray
    values: FloatArray
    table: FloatArray  # Of the best split so far.
    groups: FloatArray
    branch: IntArray
    order: IntArray
    partner: IntArray
    member_of: IntArray
    keys: FloatArray
    partition_bits: FloatArray
    value_sizes: IntArray  # Sample counts, for min_samples.
    size_sums: IntArray  # The same, by bin or by branch.
    child_counts: FloatArray
    child_labels: IntArray
    child_sizes: IntArray
    child_start: IntArray
    cursor: Array
    branch_fractions: FloatArray
    # By column.
    gains: FloatArray
    scores: FloatArray
    quantiles: FloatArray


def make_scratch(
    params: BuilderParams, n_samples: int, max_values: int
) -> tuple[ScratchBuffers, SearchState]:
    def allocate_ints(size: int) -> IntArray:
        return np.empty(size + 16, np.int32)

    # The padding keeps two threads' arrays off one cache line.
    def allocate_floats(size: int) -> FloatArray:
        return np.empty(size + 8)

    width, n_values = params.n_classes + params.n_sums, max_values
    # Each level of the stack at least halves the sample count.
    n_histograms = min(n_samples.bit_length(), 1 + _MAX_HISTOGRAM_STACK_VALUES // (params.n_bins * width + 1))
    scratch = ScratchBuffers(
        assignments=allocate_ints(2 * n_samples),
        packed_assignments=allocate_ints(n_samples),
        amounts=allocate_floats(n_samples * params.n_sums),
        classes=allocate_ints(width),
        totals=allocate_floats(width),
        class_weights=allocate_floats(width),
        class_scores=allocate_floats(width),
        known=allocate_floats(width),
        missing=allocate_floats(width),
        left=allocate_floats(width),
        missing_branch=allocate_ints(width),
        pair=allocate_floats(2 * width),
        histograms=np.zeros((n_histograms, params.n_bins * width)),
        occupancy=np.zeros((n_histograms, params.n_bins // 64 + 1), np.int64),
        codes=allocate_ints(n_values),
        values=allocate_floats(n_values * width),
        table=allocate_floats(n_values * width),
        groups=allocate_floats(n_values * width),
        branch=allocate_ints(n_values),
        order=allocate_ints(n_values),
        partner=allocate_ints(n_values),
        member_of=allocate_ints(n_values),
        keys=allocate_floats(n_values),
        partition_bits=allocate_floats(n_values),
        value_sizes=allocate_ints(n_values),
        size_sums=allocate_ints(n_values),
        child_counts=allocate_floats(n_values * width),
        child_labels=allocate_ints(n_values * width),
        child_sizes=allocate_ints(n_values),
        child_start=allocate_ints(n_values),
        cursor=np.empty(2 * n_values, np.int64),
        branch_fractions=allocate_floats(n_values),
        gains=allocate_floats(params.n_columns),
        scores=allocate_floats(params.n_columns),
        quantiles=allocate_floats(params.n_columns),
    )
    return scratch, np.zeros(2, STATE_DTYPE)[0]


def allocate_samples(n_samples: int, n_sorted: int) -> NodeSamples:
    return NodeSamples(
        np.empty(n_samples, np.int32),
        np.empty(n_samples, np.int32),
        np.empty(n_samples),
        np.empty(n_samples * n_sorted + PREFETCH_DISTANCE, np.int32)[:-PREFETCH_DISTANCE],
    )


# A node's integer fields. BOUNDS starts four row indices: those on either side of its threshold, then of its
# upper bound; -1 where there is none.
FIRST_CHILD, N_CHILDREN, COLUMN, ROUTE, FIRST_VALUE, N_VALUES, BOUNDS = range(7)
N_INT_FIELDS = BOUNDS + 4
# A node's float fields. COUNTS starts its statistics, the first of which are its class weights.
BRANCH_FRACTION, GAIN, SCORE, CHOICE_BITS, COUNTS = range(5)
# Fields of a pending node. BUFFER_INDEX selects which of two NodeSamples holds it; its children use the
# other. HISTOGRAM is its histogram stack index, and INHERITS_HISTOGRAM whether its parent filled it.
(
    NODE,
    OFFSET,
    N_SAMPLES,
    BUFFER_INDEX,
    DEPTH,
    CHILDREN_DONE,
    IS_WEIGHTED,
    HISTOGRAM,
    INHERITS_HISTOGRAM,
    N_STACK_FIELDS,
) = range(10)
# Indices into NodeBuffer.counters: used lengths, stack bounds and the required sample capacity.
USED_NODES, USED_VALUES, BOTTOM, TOP, REQUIRED_SAMPLES, N_COUNTERS = range(6)


class NodeBuffer(NamedTuple):
    int_fields: IntArray
    float_fields: FloatArray
    values: IntArray  # Pairs: a code and its branch.
    stack: Array  # A stack, from BOTTOM to TOP, with offsets rising.
    counters: Array
    first_use_depth: Array  # By column: the depth of its first split on the current path.
    idle_threads: Array
