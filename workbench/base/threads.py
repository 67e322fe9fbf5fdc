"""Thread pools for kernels, which release the GIL."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_CPU_COUNT = os.cpu_count() or 1
_thread_state = threading.local()


def get_thread_count() -> int:
    """Return how many threads the caller may use: 1 inside a pool, so that nested pools do not multiply
    threads.
    """
    if getattr(_thread_state, "pooled", False):
        return 1
    return max(1, int(os.environ.get("WORKBENCH_THREADS") or _CPU_COUNT))


def map_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in the order of `items`, each as soon as it is ready. An error cancels pending
    items.
    """
    pending = list(items)
    thread_count = min(get_thread_count(), len(pending))
    if thread_count <= 1:
        yield from map(function, pending)
        return
    with ThreadPoolExecutor(
        thread_count, initializer=setattr, initargs=(_thread_state, "pooled", True)
    ) as pool:
        yield from pool.map(function, pending)


def map_in_batches(
    function: Callable[[Item], Result], items: Sequence[Item], value_count: int
) -> list[Result]:
    """Map `function` over many cheap `items`, in parallel only if `value_count`, the total number of array
    elements processed, outweighs the cost of starting threads.
    """
    if value_count < 500_000:
        return list(map(function, items))
    batch_size = len(items) // 32 + 1
    batches = (items[start : start + batch_size] for start in range(0, len(items), batch_size))
    return list(chain.from_iterable(map_parallel(lambda batch: list(map(function, batch)), batches)))
