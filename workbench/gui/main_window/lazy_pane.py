"""A container that imports and builds its panel when first shown."""

from collections.abc import Callable

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from workbench.gui.lazy_imports import lazy_import
from workbench.gui.workspace import Workspace

PanelFactory = Callable[[Workspace], QWidget]


@lazy_import
def _import_data_tab() -> PanelFactory:
    from workbench.gui.data.tab import DataTab

    return DataTab


@lazy_import
def _import_tree_tab() -> PanelFactory:
    from workbench.gui.tree.tab import TreeTab

    return TreeTab


@lazy_import
def _import_rules_tab() -> PanelFactory:
    from workbench.gui.rules.tab import RulesTab

    return RulesTab


@lazy_import
def _import_evaluation_tab() -> PanelFactory:
    from workbench.gui.evaluation.tab import EvaluationTab

    return EvaluationTab


@lazy_import
def _import_curves_tab() -> PanelFactory:
    from workbench.gui.curves.tab import CurvesTab

    return CurvesTab


@lazy_import
def _import_compare_tab() -> PanelFactory:
    from workbench.gui.compare.tab import CompareTab

    return CompareTab


@lazy_import
def import_inspector() -> PanelFactory:
    from workbench.gui.inspector.panel import NodePanel

    return NodePanel


TABS = {
    "Data": _import_data_tab,
    "Tree": _import_tree_tab,
    "Rules": _import_rules_tab,
    "Evaluation": _import_evaluation_tab,
    "Curves": _import_curves_tab,
    "Compare": _import_compare_tab,
}


class LazyPane(QWidget):
    def __init__(self, workspace: Workspace, import_panel: Callable[[], PanelFactory]) -> None:
        super().__init__()
        self._workspace, self._import_panel = workspace, import_panel
        self.built_panel: QWidget | None = None
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    def get_panel(self) -> QWidget:
        if self.built_panel is None:
            self.built_panel = self._import_panel()(self._workspace)
            self._column.addWidget(self.built_panel)
            self.built_panel.show()
        return self.built_panel

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self.built_panel is None:
            import_panel = self._import_panel
            self._workspace.start_job(
                import_panel.__name__,
                lambda _: import_panel(),
                lambda _: self.get_panel(),
                uncancellable=True,
            )
