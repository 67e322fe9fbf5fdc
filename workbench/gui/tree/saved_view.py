"""The tree view state that is saved with an experiment."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from workbench.gui.workspace import Workspace

_KEY = "tree"


@dataclass(frozen=True)
class TreeViewState:
    """The folds and the position apply only to the run, and the size of tree, that they were made on.

    Each field's "key" is its name in experiment files, and must not change.
    """

    across: bool | None = field(default=None, metadata={"key": "across"})
    # The class to colour by; "" for the decision, and None for the default of the run's goal.
    rate_of: str | None = field(default=None, metadata={"key": "rate_of"})
    shows_pruned: bool = field(default=False, metadata={"key": "ghosts"})
    test_rows: bool = field(default=False, metadata={"key": "test_rows"})
    text: bool = field(default=False, metadata={"key": "text"})
    run: int | None = field(default=None, metadata={"key": "run"})
    n_nodes: int = field(default=0, metadata={"key": "n_nodes"})
    drawn_across: bool = field(default=False, metadata={"key": "drawn_across"})
    flat: bool = field(default=False, metadata={"key": "flat"})
    unfolded: list[int] = field(default_factory=list, metadata={"key": "unfolded"})
    # The point of the drawing at the centre of the canvas.
    x: float = field(default=0.0, metadata={"key": "x"})
    y: float = field(default=0.0, metadata={"key": "y"})
    zoom: float = field(default=1.0, metadata={"key": "zoom"})


_FIELDS_BY_KEY = {view_field.metadata["key"]: view_field for view_field in fields(TreeViewState)}


def save_view(workspace: Workspace, view: TreeViewState) -> None:
    workspace.set_view_state(
        _KEY, {key: getattr(view, view_field.name) for key, view_field in _FIELDS_BY_KEY.items()}
    )


def load_view(workspace: Workspace) -> TreeViewState:
    """Return the view saved in `workspace`. An absent or wrongly typed field takes its default."""
    saved = workspace.get_view_state(_KEY)
    if not isinstance(saved, dict):
        return TreeViewState()
    return TreeViewState(
        **{
            view_field.name: saved[key]
            for key, view_field in _FIELDS_BY_KEY.items()
            if key in saved and _has_type(saved[key], view_field.type)
        }
    )


def _has_type(value: object, expected_type: Any) -> bool:
    if expected_type == list[int]:
        return isinstance(value, list) and all(type(item) is int for item in value)
    return isinstance(value, expected_type) and not (isinstance(value, float) and not math.isfinite(value))
