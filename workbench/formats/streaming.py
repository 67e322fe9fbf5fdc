"""A parallel map with bounded memory, for processing a file in chunks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from workbench.base.threads import Item, Result, get_thread_count

_MAX_THREADS = 4


def map_streaming(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` for each of `items` in order, computed in threads, with only a few items in
    memory.
    """
    worker_count = min(get_thread_count(), _MAX_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(worker_count) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > worker_count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
