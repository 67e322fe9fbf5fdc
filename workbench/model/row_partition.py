"""Stable two-way partitioning of row indices inside kernels."""

from workbench.base.arrays import Array
from workbench.jit.decorators import jit_helper


@jit_helper
def partition_by_branch(rows: Array, row_count: int, branches: Array, buffer: Array) -> int:
    """Move the `rows` whose entry in `branches` is 0 before those with 1; return their count.

    The arrays are pointers. Callers fill `branches` in a separate loop, so that no store address here depends
    on a feature value that may miss the cache.
    """
    left_count = 0
    for index in range(row_count):
        rows[left_count] = buffer[index - left_count] = rows[index]
        left_count += branches[index] ^ 1
    for offset in range(row_count - left_count):
        rows[left_count + offset] = buffer[offset]
    return int(left_count)
