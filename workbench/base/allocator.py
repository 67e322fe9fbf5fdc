"""Tuning of the C memory allocator for large temporary arrays."""

from functools import cache

import numpy as np


@cache
def tune_allocator() -> None:
    """Raise glibc's dynamic mmap threshold by allocating and freeing one untouched 30 MB block.

    Below that threshold glibc reuses freed memory. Above it, memory goes back to the system and is faulted in
    again, which takes a quarter of the time of reading a table. Other allocators are unaffected.
    """
    np.empty(30 << 20, np.uint8)
