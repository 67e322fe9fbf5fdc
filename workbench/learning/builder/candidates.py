"""The best split of each feature, for inspecting a node and splitting it manually."""

import inspect
from dataclasses import dataclass, replace

import numpy as np

from workbench.base.arrays import FloatArray
from workbench.base.threads import map_in_batches
from workbench.learning.builder.encoding import get_encoding
from workbench.learning.builder.feature_selection import compute_min_gain
from workbench.learning.builder.grow import find_averaged_columns, get_criterion, grow_tree
from workbench.learning.task import Task
from workbench.model.split import Split


@dataclass(frozen=True, eq=False)
class SplitCandidate:
    """`counts` and `statistics` are by branch.

    `score` is the gain, adjusted by the criterion or a feature cost.
    """

    split: Split
    gain: float
    score: float
    counts: FloatArray
    statistics: FloatArray


def compute_required_gain(task: Task, root_task: Task, candidates: list[SplitCandidate]) -> float:
    """Return the gain below which the builder skips one of `candidates`, the splits of `task`'s rows.

    `root_task` has all training rows, whose number decides which columns count toward the average.
    """
    if not candidates or not get_criterion(task).needs_average_gain:
        return 0.0
    averaged = find_averaged_columns(root_task, get_encoding(root_task.dataset, task.progress))
    gains = [candidate.gain for candidate in candidates if averaged[candidate.split.column]]
    # The function is compiled for kernels only, so Python calls its source.
    return float(inspect.unwrap(compute_min_gain)(sum(gains), len(gains))) if gains else 0.0


def rank_splits(task: Task) -> list[SplitCandidate]:
    """Return each feature's best split by descending score, omitting features that the builder would not
    split.
    """
    dataset, rows = task.dataset, np.arange(len(task.rows), dtype=np.int32)
    stump = replace(
        task,
        rows=rows,
        settings=task.settings.with_overrides(max_depth=1, lookahead=False),
        progress=task.progress.without_reporting(),
    )

    def find_best_split(column: int) -> SplitCandidate | None:
        single_feature_dataset = task.make_single_feature_dataset(
            dataset.schema.inputs[column], dataset.features[column][task.rows]
        )
        imputed_values = {0: task.imputed_values[column]} if column in task.imputed_values else {}
        growth = grow_tree(
            replace(
                stump,
                dataset=single_feature_dataset,
                column_costs=task.column_costs[[column]],
                imputed_values=imputed_values,
            )
        )
        if len(growth.tree.nodes) == 1:
            return None
        split = replace(growth.tree.nodes.get_split(0), column=column)
        return SplitCandidate(
            split,
            float(growth.gains[0]),
            float(growth.scores[0]),
            growth.tree.counts[1:],
            growth.tree.statistics[1:],
        )

    candidates = map_in_batches(
        find_best_split, range(len(dataset.features)), value_count=len(rows) * len(dataset.features)
    )
    return sorted(filter(None, candidates), key=lambda candidate: -round(candidate.score, 9))
