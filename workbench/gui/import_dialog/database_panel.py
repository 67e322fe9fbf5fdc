"""The controls that choose a database, and a table or a query in it."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QFontDatabase, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QPlainTextEdit,
    QPushButton,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from workbench.base.location import DatabaseUrl, Location, parse_location
from workbench.gui.widgets.text import Label, describe_control
from workbench.table.source import ImportOptions

_MAX_UNFILTERED_TABLES = 10


class ConnectionBar(QWidget):
    """Fields for a URL and a password. Nothing connects until `connect_button` is clicked."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self.url = QLineEdit(url, placeholderText="postgresql://user@host:5432/database")
        describe_control(self.url, "Database URL", "Any SQLAlchemy URL, or the path of a SQLite file.")
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password, placeholderText="Never saved")
        describe_control(self.password, "Password", "Used for this connection only.")
        self.connect_button = QPushButton("Connect")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(Label("URL"))
        row.addWidget(self.url, 4)
        row.addWidget(Label("Password"))
        row.addWidget(self.password, 1)
        row.addWidget(self.connect_button)
        self.url.editingFinished.connect(self._move_password)
        self._move_password()

    def get_location(self) -> Location:
        self._move_password()
        return parse_location(self.url.text().strip(), self.password.text())

    def _move_password(self) -> None:
        """Move a password from the URL to its own field, where it is masked."""
        url = parse_location(self.url.text().strip())
        if isinstance(url, DatabaseUrl) and url.secrets:
            rebuilt = parse_location(str(url), url.secrets[0])
            if isinstance(rebuilt, DatabaseUrl) and rebuilt.connection_text == url.connection_text:
                self.url.setText(str(url))
                self.password.setText(url.secrets[0])


class TableSelector(QTabWidget):
    """A list of tables and a query editor. `changed` requests a preview, which typing alone does not."""

    changed = Signal()

    def __init__(self, options: ImportOptions) -> None:
        super().__init__()
        self._initial_table = options.table
        self.filter = describe_control(QLineEdit(placeholderText="Find a table"), "Find a table")
        self.filter.hide()
        self.tables = describe_control(QListWidget(), "Tables and views")
        self.tables.setSpacing(3)
        self.query = QPlainTextEdit(options.query or "", tabChangesFocus=True)
        self.query.setPlaceholderText("SELECT *\nFROM customers\nJOIN orders USING (customer_id)")
        self.query.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        describe_control(self.query, "Query", "One SELECT statement. The connection is read-only.")
        self.preview_button = QPushButton("Preview", autoDefault=False)
        describe_control(self.preview_button, hint="Fetch the first rows (Ctrl+Enter).")
        pages = {"Tables": (self.filter, self.tables), "Query": (self.query, self.preview_button)}
        for title, widgets in pages.items():
            column = QVBoxLayout(page := QWidget())
            column.setContentsMargins(0, 6, 0, 0)
            for widget in widgets:
                column.addWidget(widget)
            self.addTab(page, title)
        self.tabBar().setAccessibleName("Rows to read")
        self.setCurrentIndex(int(options.query is not None))
        self.filter.textChanged.connect(self._filter_tables)
        self.tables.currentRowChanged.connect(self.changed)
        self.currentChanged.connect(self.changed)
        self.preview_button.clicked.connect(self.changed)
        QShortcut(QKeySequence("Ctrl+Return"), self.query, self.preview_button.click)

    @property
    def has_selection(self) -> bool:
        return self.apply_selection(ImportOptions()) != ImportOptions()

    def set_tables(self, names: Sequence[str]) -> None:
        """List `names`, and select the table of the initial options, or else the first."""
        with QSignalBlocker(self.tables):
            self.tables.clear()
            self.tables.addItems(names)
            matches = self.tables.findItems(self._initial_table or "", Qt.MatchFlag.MatchFixedString)
            self.tables.setCurrentRow(self.tables.row(matches[0]) if matches else 0)
        self.filter.setVisible(len(names) > _MAX_UNFILTERED_TABLES)
        self.filter.clear()

    def apply_selection(self, options: ImportOptions) -> ImportOptions:
        """Return `options` with the selected table or the typed query, whichever is shown."""
        if self.currentIndex() == 1:
            return replace(options, query=self.query.toPlainText().strip() or None)
        items = self.tables.selectedItems()
        return replace(options, table=items[0].text() if items else None)

    def _filter_tables(self, text: str) -> None:
        for row in range(self.tables.count()):
            self.tables.setRowHidden(row, text.casefold() not in self.tables.item(row).text().casefold())
