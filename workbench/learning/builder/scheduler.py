"""Runs the builder: allocates its buffers and delegates subtrees to idle threads.

The tree is independent of scheduling, because each node is split from its own samples alone.
"""

import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.base.progress import Progress
from workbench.base.threads import get_thread_count
from workbench.learning.builder import buffers
from workbench.learning.builder.buffers import (
    BOTTOM,
    COUNTS,
    N_SAMPLES,
    OFFSET,
    TOP,
    USED_NODES,
    USED_VALUES,
    BuilderParams,
    EncodedFeatures,
    NodeBuffer,
    NodeSamples,
    allocate_samples,
    make_scratch,
)
from workbench.learning.builder.depth_first_builder import (
    CAN_DELEGATE,
    MIN_DELEGATED_VALUES,
    NEEDS_NODE_CAPACITY,
    NEEDS_SAMPLE_CAPACITY,
    expand_nodes,
)
from workbench.learning.builder.feature_selection import UNUSED_DEPTH


@dataclass(frozen=True, eq=False)
class Subtree:
    """The nodes that one job grew.

    Its root replaces `parent_node` of the earlier subtree `parent_subtree`.
    """

    int_fields: IntArray
    float_fields: FloatArray
    values: IntArray
    parent_subtree: int
    parent_node: int


@dataclass(frozen=True, eq=False)
class _SubtreeJob:
    sample_buffers: tuple[NodeSamples, NodeSamples]  # The first holds only the root's samples.
    counts: FloatArray
    depth: int
    is_weighted: bool
    first_use_depth: Array
    parent_subtree: int = -1
    parent_node: int = 0


class TreeBuilder:
    def __init__(
        self, params: BuilderParams, features: EncodedFeatures, lookahead: bool, progress: Progress
    ) -> None:
        self._params, self._features, self._lookahead, self._progress = params, features, lookahead, progress
        self._max_values = max(buffers.MAX_BINS, int(np.diff(features.first_bin).max())) + 2
        self._idle_threads = np.zeros(1, np.int64)
        self._lock = threading.Lock()
        self._futures: list[Future[Subtree]] = []
        self._pool: ThreadPoolExecutor | None = None
        self._pending_samples: dict[int, float] = {}
        self._n_samples = 0

    def grow(self, root: NodeSamples, counts: FloatArray) -> list[Subtree]:
        self._n_samples = len(root.rows)
        sample_buffers = root, allocate_samples(self._n_samples, self._params.n_sorted)
        job = _SubtreeJob(
            sample_buffers,
            counts,
            0,
            bool((root.weights != 1).any()),
            np.full(self._params.n_columns, UNUSED_DEPTH),
        )
        n_threads = get_thread_count()
        if n_threads == 1 or self._n_samples * self._params.n_columns < 3 * MIN_DELEGATED_VALUES:
            return [self._run(job, 0)]
        self._idle_threads[0] = n_threads
        with ThreadPoolExecutor(n_threads) as self._pool:
            self._submit(job)
            try:
                # The list grows during iteration: a job submits its child jobs before it finishes.
                return [future.result() for future in self._futures]
            except BaseException:
                self._progress.cancel()
                raise

    def _submit(self, job: _SubtreeJob) -> None:
        assert self._pool is not None
        with self._lock:
            self._idle_threads[0] -= 1
            self._pending_samples[len(self._futures)] = len(job.sample_buffers[0].rows)
            self._futures.append(self._pool.submit(self._run_in_pool, job, len(self._futures)))

    def _run_in_pool(self, job: _SubtreeJob, job_index: int) -> Subtree:
        subtree = self._run(job, job_index)
        with self._lock:
            self._idle_threads[0] += 1
        return subtree

    def _run(self, job: _SubtreeJob, job_index: int) -> Subtree:
        params, sample_buffers, n_samples = self._params, job.sample_buffers, len(job.sample_buffers[0].rows)
        scratch, state = make_scratch(params, n_samples, self._max_values)
        lookahead_buffers = None
        if self._lookahead:
            lookahead_buffers = (
                allocate_samples(n_samples, params.n_sorted),
                *make_scratch(params, n_samples, self._max_values),
            )
        # A regression tree nearly always fills its leaves. Pages that stay unused cost nothing.
        is_full = params.n_sums and params.max_depth >= n_samples.bit_length()
        n_nodes = int(2 * n_samples / max(params.min_leaf, params.min_samples, 1)) if is_full else 0
        node_buffer = self._create_node_buffer(
            job, 2 * self._max_values + max(n_nodes, min(n_samples // 4, 4096))
        )
        while node_buffer.counters[TOP] > node_buffer.counters[BOTTOM]:
            status = expand_nodes(
                params, self._features, sample_buffers, scratch, state, node_buffer, lookahead_buffers
            )
            if status == NEEDS_NODE_CAPACITY:
                node_buffer = self._expand_node_buffer(node_buffer)
            elif status == NEEDS_SAMPLE_CAPACITY:
                size = 2 * node_buffer.counters[buffers.REQUIRED_SAMPLES]
                sample_buffers = (
                    self._resize_samples(sample_buffers[0], size),
                    self._resize_samples(sample_buffers[1], size),
                )
            elif status == CAN_DELEGATE:
                self._submit_bottom_node(node_buffer, sample_buffers, job_index)
            self._report_progress(job_index, node_buffer)
        n_nodes, n_values = node_buffer.counters[USED_NODES], node_buffer.counters[USED_VALUES]
        return Subtree(
            node_buffer.int_fields[:n_nodes],
            node_buffer.float_fields[:n_nodes],
            node_buffer.values[:n_values],
            job.parent_subtree,
            job.parent_node,
        )

    def _create_node_buffer(self, job: _SubtreeJob, size: int) -> NodeBuffer:
        node_buffer = NodeBuffer(
            np.zeros((size, buffers.N_INT_FIELDS), np.int32),
            np.zeros((size, COUNTS + self._params.n_statistics)),
            np.zeros((size, 2), np.int32),
            np.zeros((2 * self._max_values, buffers.N_STACK_FIELDS), np.int64),
            np.zeros(buffers.N_COUNTERS, np.int64),
            job.first_use_depth,
            self._idle_threads,
        )
        node_buffer.counters[USED_NODES] = node_buffer.counters[TOP] = 1
        node_buffer.float_fields[0, COUNTS:] = job.counts
        node_buffer.stack[0, N_SAMPLES], node_buffer.stack[0, buffers.DEPTH] = (
            len(job.sample_buffers[0].rows),
            job.depth,
        )
        node_buffer.stack[0, buffers.IS_WEIGHTED] = job.is_weighted
        return node_buffer

    def _expand_node_buffer(self, node_buffer: NodeBuffer) -> NodeBuffer:
        def ensure_capacity(array: Array, counter: int) -> Array:
            # The kernel computes the required capacity from the scratch arrays, which are padded.
            if node_buffer.counters[counter] + 2 * self._max_values <= len(array):
                return array
            larger = np.zeros((2 * len(array), array.shape[1]), array.dtype)
            larger[: len(array)] = array
            return larger

        return node_buffer._replace(
            int_fields=ensure_capacity(node_buffer.int_fields, USED_NODES),
            float_fields=ensure_capacity(node_buffer.float_fields, USED_NODES),
            values=ensure_capacity(node_buffer.values, USED_VALUES),
            stack=ensure_capacity(node_buffer.stack, TOP),
        )

    def _resize_samples(self, samples: NodeSamples, size: int) -> NodeSamples:
        larger = allocate_samples(size, self._params.n_sorted)
        pairs: Iterable[tuple[Any, Any]] = zip(samples, larger, strict=True)
        for old, new in pairs:
            new[: len(old)] = old
        return larger

    def _submit_bottom_node(
        self, node_buffer: NodeBuffer, sample_buffers: tuple[NodeSamples, NodeSamples], job_index: int
    ) -> None:
        """Submit the stack's bottom node as a new job, which takes ownership of its slice of both buffers."""
        bottom = node_buffer.stack[node_buffer.counters[BOTTOM]]
        node_buffer.counters[BOTTOM] += 1
        start, end, n_sorted = bottom[OFFSET], bottom[OFFSET] + bottom[N_SAMPLES], self._params.n_sorted

        def slice_samples(buffer: NodeSamples) -> NodeSamples:
            entries = buffer.entries[start * n_sorted : end * n_sorted]
            return NodeSamples(
                buffer.rows[start:end], buffer.labels[start:end], buffer.weights[start:end], entries
            )

        job_buffers = (
            slice_samples(sample_buffers[bottom[buffers.BUFFER_INDEX]]),
            slice_samples(sample_buffers[1 - bottom[buffers.BUFFER_INDEX]]),
        )
        node, depth, is_weighted = bottom[[buffers.NODE, buffers.DEPTH, buffers.IS_WEIGHTED]]
        counts = node_buffer.float_fields[node, COUNTS:]
        self._submit(
            _SubtreeJob(
                job_buffers, counts, depth, is_weighted, node_buffer.first_use_depth.copy(), job_index, node
            )
        )

    def _report_progress(self, job_index: int, node_buffer: NodeBuffer) -> None:
        with self._lock:
            self._pending_samples[job_index] = node_buffer.stack[
                node_buffer.counters[BOTTOM] : node_buffer.counters[TOP], N_SAMPLES
            ].sum()
            fraction = max(0.0, 1 - sum(self._pending_samples.values()) / self._n_samples)
        self._progress.report(fraction, "Growing the tree")
