"""The undo and redo stacks of a session."""

from collections.abc import Callable
from dataclasses import dataclass

from workbench.experiment.experiment import Experiment

MAX_UNDO_STEPS = 200

Transform = Callable[[Experiment], Experiment]


@dataclass(frozen=True)
class Command:
    """An undoable edit. Transforms, unlike snapshots, keep the results that arrived after the edit."""

    label: str
    apply: Transform
    revert: Transform


class History:
    """The last `MAX_UNDO_STEPS` commands. The top of each stack is its last element."""

    def __init__(self) -> None:
        self.undo_stack: list[Command] = []
        self.redo_stack: list[Command] = []

    def push_command(self, command: Command) -> None:
        """Record `command`, which the caller has applied, and clear the redo stack."""
        self.undo_stack = [*self.undo_stack, command][-MAX_UNDO_STEPS:]
        self.redo_stack = []

    def undo(self, experiment: Experiment) -> Experiment:
        """Return `experiment` with the top command of the undo stack reverted."""
        self.redo_stack.append(self.undo_stack.pop())
        return self.redo_stack[-1].revert(experiment)

    def redo(self, experiment: Experiment) -> Experiment:
        """Return `experiment` with the top command of the redo stack applied again."""
        self.undo_stack.append(self.redo_stack.pop())
        return self.undo_stack[-1].apply(experiment)
