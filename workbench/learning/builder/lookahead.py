"""Two-level lookahead: scores a feature by its split and the best splits of the children."""

from workbench.jit.decorators import jit_helper
from workbench.jit.intrinsics import as_pointers, make_reference
from workbench.learning.builder.buffers import (
    NO_SPLIT,
    BuilderParams,
    EncodedFeatures,
    NodeSamples,
    ScratchBuffers,
    SearchState,
)
from workbench.learning.builder.class_counts import fill_zeros, initialize_node
from workbench.learning.builder.histogram import clear_histogram, fill_histogram
from workbench.learning.builder.partition import assign_samples, can_split, write_children
from workbench.learning.builder.search import search_column, uses_threshold

# The best two-level threshold may have no gain alone, as in XOR, so this many quantiles are evaluated.
_N_STEPS = 8
# Prefers a gain at this level to an equal gain one level down.
_DISCOUNT = 0.999

# Buffers for one child at a time.
LookaheadBuffers = tuple[NodeSamples, ScratchBuffers, SearchState]


@jit_helper
def compute_lookahead_gain(
    params: BuilderParams,
    features: EncodedFeatures,
    samples: NodeSamples,
    column: int,
    scratch: ScratchBuffers,
    state: SearchState,
    lookahead_buffers: LookaheadBuffers,
) -> float:
    """Return the best two-level gain of `column`, and store its quantile in `scratch.quantiles`."""
    child_samples, child_scratch, child_state = (
        as_pointers(lookahead_buffers[0]),
        make_reference(as_pointers(lookahead_buffers[1])),
        lookahead_buffers[2],
    )
    best_gain = NO_SPLIT
    for step in range(_N_STEPS if uses_threshold(params, features, column) else 1):
        gain = search_column(params, features, samples, column, step / _N_STEPS, NO_SPLIT, scratch, state)
        if gain == NO_SPLIT:
            continue
        assign_samples(params, features, samples, column, scratch, state)
        for branch in range(state.n_branches):
            if features.stop_flag[0] or not can_split(params, scratch, state, branch):
                continue
            scratch.order[0] = branch
            write_children(params, samples, child_samples, scratch.order, 1, scratch, state)
            fill_zeros(child_scratch.left, params.n_classes)
            for label in range(state.n_classes):
                child_scratch.left[scratch.classes[label]] = scratch.child_counts[
                    branch * state.width + label
                ]
            child_state.n_samples = scratch.child_sizes[branch] + state.n_fractional
            child_state.is_weighted = state.is_weighted or state.n_fractional > 0
            initialize_node(params, features, child_samples, child_scratch.left, child_scratch, child_state)
            fill_histogram(params, features, child_samples, child_scratch, child_state)
            child_gain = 0.0
            for child_column in range(params.n_columns):
                candidate_gain = search_column(
                    params, features, child_samples, child_column, 0.0, child_gain, child_scratch, child_state
                )
                child_gain = max(child_gain, candidate_gain)
            clear_histogram(params, child_scratch, child_state)
            child_gain *= child_state.gain_unit / state.gain_unit
            gain += _DISCOUNT * child_gain * child_state.cost_weighted_total / state.cost_weighted_total
        if gain > best_gain + params.tie_tolerance:
            best_gain, scratch.quantiles[column] = gain, step / _N_STEPS
    return best_gain
