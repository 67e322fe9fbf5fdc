"""Progress reporting and cancellation, shared by a job and its caller."""

from collections.abc import Callable

import numpy as np

from workbench.base.errors import Cancelled

ProgressListener = Callable[[float, str], None]
# Receives a function that computes a provisional result, and need not call it.
ProvisionalListener = Callable[[Callable[[], object]], None]


class Progress:
    """Progress and cancellation state. `listener` receives the completed fraction and a description, on any
    thread.
    """

    def __init__(self, listener: ProgressListener | None = None) -> None:
        self._listener = listener
        self._provisional_listener: ProvisionalListener | None = None
        # An array, so that kernels can poll it without the GIL.
        self.stop_flag = np.zeros(1, np.uint8)

    def cancel(self) -> None:
        self.stop_flag[0] = 1

    def raise_if_cancelled(self) -> None:
        if self.stop_flag[0]:
            raise Cancelled

    def report(self, fraction: float, text: str) -> None:
        self.raise_if_cancelled()
        if self._listener:
            self._listener(fraction, text)

    def offer_provisional_result(self, compute_result: Callable[[], object]) -> None:
        """Offer the result so far. `compute_result` is called at once, and only if it will be displayed."""
        if self._provisional_listener:
            self._provisional_listener(compute_result)

    def create_subrange(self, start: float, end: float) -> "Progress":
        """Return a child whose range 0 to 1 maps to the range `start` to `end` of this object."""
        return self._create_child(lambda fraction, text: self.report(start + fraction * (end - start), text))

    def without_reporting(self) -> "Progress":
        """Return a child that shares this object's cancellation flag but reports nothing."""
        return self._create_child(None)

    def with_provisional_listener(self, listener: ProvisionalListener) -> "Progress":
        """Return a child that reports as this object does, and offers provisional results to `listener`."""
        child = self._create_child(self._listener)
        child._provisional_listener = listener
        return child

    def _create_child(self, listener: ProgressListener | None) -> "Progress":
        child = Progress(listener)
        child._provisional_listener = self._provisional_listener if listener else None
        child.stop_flag = self.stop_flag
        return child
