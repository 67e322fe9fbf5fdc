"""Whether the Rules tab shows the gains table. The main layout reads this without importing the tab."""

from workbench.gui.workspace import Workspace

_KEY = "rules.gains"


def is_gains_mode(workspace: Workspace) -> bool:
    """Return the user's choice or, without one, whether the current run ranks."""
    saved_choice = workspace.get_view_state(_KEY)
    if isinstance(saved_choice, bool):
        return saved_choice
    return workspace.run is not None and workspace.run.ranked_class is not None


def set_gains_mode(workspace: Workspace, is_enabled: bool) -> None:
    workspace.set_view_state(_KEY, is_enabled)
    workspace.emit_changes()
