"""The banner that gives the result of a refresh, or says that the current run's table was replaced."""

from functools import partial

from PySide6.QtWidgets import QPushButton

from workbench.gui.main_window.commands import import_changes_dialog
from workbench.gui.widgets.notices import Banner
from workbench.gui.widgets.text import format_tooltip
from workbench.gui.workspace import Workspace
from workbench.text.change_summaries import list_refresh_notes, summarize_refresh

_DISMISSED_KEY = "refresh.dismissed run"


class RefreshBanner(Banner):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.changes_button, self.dismiss_button = QPushButton("What changed…"), QPushButton("Dismiss")
        for button in (self.changes_button, self.dismiss_button):
            self.row.addWidget(button)
        self.changes_button.clicked.connect(self._show_changes)
        self.dismiss_button.clicked.connect(self._dismiss)

    def refresh(self) -> None:
        workspace, experiment, run = self._workspace, self._workspace.experiment, self._workspace.run
        self.setToolTip("")
        self.changes_button.setVisible(bool(experiment and len(experiment.runs) > 1))
        self.dismiss_button.setVisible(not (run and run.archive))
        if run and run.archive:
            self.set_message(
                f"Run {run.number} learned from earlier rows ({run.archive.source.name}), which have been "
                "replaced. It can be viewed, exported and used for scoring.",
                button="Learn from the current table" * bool(workspace.dataset),
                action=workspace.start_run,
            )
        elif experiment and run and run.refresh and workspace.get_view_state(_DISMISSED_KEY) != run.number:
            result, notes = run.refresh, list_refresh_notes(run.refresh)
            offers_old_run = result.recommendation == "keep" and experiment.get_run(result.old_run_number)
            self.set_message(
                " ".join([summarize_refresh(result), *notes[:2]]),
                button="Use the old tree" if offers_old_run else "",
                action=partial(workspace.restore_run, result.old_run_number),
            )
            self.setToolTip(format_tooltip("\n".join(notes)))
        else:
            self.set_message("")

    def _dismiss(self) -> None:
        if run := self._workspace.run:
            self._workspace.set_view_state(_DISMISSED_KEY, run.number)
        self.refresh()

    def _show_changes(self) -> None:
        self._workspace.start_job(
            "dialog",
            lambda _: import_changes_dialog(),
            lambda _: import_changes_dialog()(self._workspace, self.window()),
        )
