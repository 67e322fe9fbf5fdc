"""Binning and presorting a dataset's features, cached for all trees grown from it."""

import threading
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray, as_read_only
from workbench.base.progress import Progress
from workbench.base.threads import map_in_batches
from workbench.jit.decorators import jit_kernel
from workbench.learning.builder.buffers import (
    MISSING_FLAG,
    NEW_VALUE_FLAG,
    NOMINAL,
    ORDERED,
    SAMPLE_SHIFT,
    SORTED,
    NodeSamples,
    allocate_samples,
)
from workbench.learning.builder.presort import rank_numbers
from workbench.learning.task import Task
from workbench.table.dataset import Dataset

# Above this size, a fit on all rows evicts the cached entries: sorting again is cheaper than the memory.
_MAX_CACHED_ENTRIES = 100_000_000


@dataclass(frozen=True, eq=False)
class FeatureEncoding:
    """The first five fields are as in EncodedFeatures. `sorted_entries` has each sorted feature's entries, by
    row.
    """

    kind: IntArray
    slot: IntArray
    first_bin: IntArray
    codes: Array
    bin_row: IntArray
    code_bytes: int
    sorted_entries: list[IntArray]


class _EncodingCacheEntry:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.encoding: FeatureEncoding | None = None


_cache: WeakKeyDictionary[Dataset, _EncodingCacheEntry] = WeakKeyDictionary()


def get_encoding(dataset: Dataset, progress: Progress) -> FeatureEncoding:
    cached = _cache.setdefault(dataset, _EncodingCacheEntry())
    while not cached.lock.acquire(timeout=0.05):
        progress.raise_if_cancelled()
    try:
        cached.encoding = cached.encoding or _encode_dataset(dataset, progress)
        return cached.encoding
    finally:
        cached.lock.release()


def replace_targets(dataset: Dataset, targets: FloatArray) -> Dataset:
    """Return `dataset` with other numeric `targets`. The two share one encoding of their features."""
    return share_encoding(dataset, replace(dataset, targets=targets))


def share_encoding(dataset: Dataset, copy: Dataset) -> Dataset:
    """Return `copy`, which must have the features of `dataset`, after giving both one cached encoding."""
    _cache[copy] = _cache.setdefault(dataset, _EncodingCacheEntry())
    return copy


def make_root_samples(task: Task, encoding: FeatureEncoding) -> NodeSamples:
    """Return the task's rows as the root node's samples."""
    n_samples = len(task.rows)
    samples = allocate_samples(n_samples, len(encoding.sorted_entries))
    samples.rows[:], samples.weights[:] = task.rows, task.weights
    is_present = task.class_counts > 0
    samples.labels[:] = (
        task.labels if is_present.all() else np.maximum(is_present.cumsum() - 1, 0)[task.labels]
    )
    sample_indices = np.full(task.dataset.n_rows, -1, np.int32)
    sample_indices[task.rows] = np.arange(n_samples)
    sorted_entries = samples.entries.reshape(len(encoding.sorted_entries), n_samples)

    def select_slot(slot: int) -> None:
        task.progress.raise_if_cancelled()
        _select_entries(encoding.sorted_entries[slot], sample_indices, sorted_entries[slot])

    map_in_batches(select_slot, range(len(sorted_entries)), value_count=sorted_entries.size // 4)
    if n_samples == task.dataset.n_rows and sorted_entries.size > _MAX_CACHED_ENTRIES:
        _cache.pop(task.dataset, None)
    return samples


def _encode_dataset(dataset: Dataset, progress: Progress) -> FeatureEncoding:
    def encode_column(column: int) -> tuple[int, IntArray, IntArray]:
        progress.raise_if_cancelled()
        column_schema, values = dataset.schema.inputs[column], dataset.features[column]
        if column_schema.is_nominal:
            return (
                ORDERED if column_schema.ordered else NOMINAL,
                values,
                np.zeros(len(column_schema.categories) + 1, np.int32),
            )
        return rank_numbers(as_read_only(values, np.float64))

    n_columns = len(dataset.features)
    encoded = map_in_batches(encode_column, range(n_columns), value_count=n_columns * dataset.n_rows)
    feature_kind = np.array([feature_kind for feature_kind, _, _ in encoded], np.int32)
    is_binned = feature_kind != SORTED
    first_bin = np.cumsum([0, *(len(bin_rows) for _, _, bin_rows in encoded)], dtype=np.int32)
    # Narrow codes keep the table in the cache. Kernels read four bytes whatever the width, hence the padding.
    code_type = np.min_scalar_type(max(len(bin_rows) for _, _, bin_rows in encoded))
    binned_codes = [codes for feature_kind, codes, _ in encoded if feature_kind != SORTED]
    padded = np.zeros(dataset.n_rows * len(binned_codes) + 3, code_type)
    by_row = padded[:-3].reshape(dataset.n_rows, -1)
    block_size = max(4096, (1 << 18) // n_columns)
    for start in range(0, dataset.n_rows, block_size):
        progress.raise_if_cancelled()
        row_slice = slice(start, start + block_size)
        for slot, codes in enumerate(binned_codes):
            np.add(codes[row_slice], 1, out=by_row[row_slice, slot], casting="unsafe")
    return FeatureEncoding(
        feature_kind,
        slot=(np.where(is_binned, np.cumsum(is_binned), np.cumsum(~is_binned)) - 1).astype(np.int32),
        first_bin=first_bin,
        codes=padded.view(np.uint8),
        code_bytes=code_type.itemsize,
        bin_row=np.concatenate([np.empty(0, np.int32), *(bin_rows for _, _, bin_rows in encoded)]),
        sorted_entries=[entries for feature_kind, entries, _ in encoded if feature_kind == SORTED],
    )


@jit_kernel
def _select_entries(entries: IntArray, sample_indices: IntArray, selected: IntArray) -> None:
    count, flags = 0, 0
    for entry in entries:
        flags |= entry & NEW_VALUE_FLAG
        sample = sample_indices[entry >> SAMPLE_SHIFT]
        if sample >= 0:
            selected[count] = sample << SAMPLE_SHIFT | entry & MISSING_FLAG | flags
            count, flags = count + 1, 0
