"""The rote-learning baseline: predicts from training rows with exactly the same feature values."""

from weakref import WeakKeyDictionary

import numpy as np

from workbench.base.arrays import Array, FloatArray, IntArray
from workbench.learning.task import Task
from workbench.table.dataset import Dataset

_duplicate_id_cache: WeakKeyDictionary[Dataset, IntArray] = WeakKeyDictionary()


class LookupBaseline:
    def __init__(self, training: Dataset, test_dataset: Dataset) -> None:
        if test_dataset is training:
            if training not in _duplicate_id_cache:
                _duplicate_id_cache[training] = _assign_duplicate_ids(training.row_digests)
            self._training_ids = self._test_ids = _duplicate_id_cache[training]
        else:
            combined_ids = _assign_duplicate_ids(np.append(training.row_digests, test_dataset.row_digests))
            self._training_ids, self._test_ids = (
                combined_ids[: training.n_rows],
                combined_ids[training.n_rows :],
            )
        self._id_count = int(max(self._training_ids.max(), self._test_ids.max())) + 1

    def predict(self, task: Task, rows: IntArray, fallback: float) -> Array:
        """Predict test `rows` from identical training rows of `task`, or `fallback` if there are none."""
        is_queried = np.zeros(self._id_count, bool)
        is_queried[self._test_ids[rows]] = True
        is_queried[0] = False
        # Slot 0 holds all rows that have no duplicate.
        slot_by_id = np.where(is_queried, np.cumsum(is_queried), 0)
        training_slots = slot_by_id[self._training_ids[task.rows]]
        matched_indices = np.flatnonzero(training_slots)
        slot_count = int(slot_by_id.max()) + 1

        def accumulate(columns: IntArray, values: FloatArray, column_count: int) -> Array:
            flat_indices = training_slots[matched_indices] * column_count + columns
            return np.bincount(flat_indices, values, slot_count * column_count).reshape(-1, column_count)

        objective = task.objective
        statistics = objective.sum_statistics(
            task.dataset, task.rows[matched_indices], task.weights[matched_indices], accumulate
        )
        slot_decisions = np.where(
            statistics.any(axis=1), objective.predict(objective.estimate_outputs(statistics)), fallback
        )
        decisions: Array = slot_decisions[slot_by_id[self._test_ids[rows]]]
        return decisions


def _assign_duplicate_ids(digests: Array) -> IntArray:
    """Give equal rows the same id, starting at 1. Unique rows get 0."""
    _, inverse, counts = np.unique(digests, return_inverse=True, return_counts=True)
    ids: IntArray = np.where(counts > 1, np.cumsum(counts > 1), 0).astype(np.int32)[inverse]
    return ids
