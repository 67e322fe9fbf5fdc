"""Open and score database tables through the window."""

import os
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PySide6.QtCore import Qt

from tests.formats.readers.test_database import ENDLESS_QUERY
from tests.support.databases import PASSWORD, SHOP_SCRIPT, create_sqlite_file
from tests.support.gui import wait_until_idle
from workbench.formats.readers import database
from workbench.gui.import_dialog.dialog import ImportDialog


def click(workspace, control):
    control.click()
    wait_until_idle(workspace)


def get_dialog(window):
    wait_until_idle(window.workspace)
    return next(dialog for dialog in window.findChildren(ImportDialog) if dialog.isVisible())


def type_query(dialog, query):
    dialog.selector.setCurrentIndex(1)
    dialog.selector.query.setPlainText(query)


@pytest.fixture
def sqlite_dialog(window, tmp_path):
    window.document.open(create_sqlite_file(tmp_path / "shop.db", SHOP_SCRIPT))
    return get_dialog(window)


def test_sqlite_tables_are_listed_and_previewed(window, workspace, sqlite_dialog, answers, tmp_path):
    assert sqlite_dialog.selector.tables.count() == 3
    assert sqlite_dialog.table_preview.model().rowCount() == 40
    sqlite_dialog.selector.tables.setCurrentRow(1)
    wait_until_idle(workspace)
    assert sqlite_dialog.table_preview.model().rowCount() == 12
    click(workspace, sqlite_dialog.open_button)
    assert workspace.experiment.source.name == "large_spenders in shop.db"
    assert workspace.run.model.schema.target == "churn"

    answers.paths += [tmp_path / "shop.db"]
    bar = window.open_tab("Evaluation").plan
    bar.method.setCurrentIndex(next(index for index in range(9) if "table" in bar.method.itemText(index)))
    bar.method.activated.emit(bar.method.currentIndex())
    click(workspace, get_dialog(window).open_button)
    assert workspace.run.config.validation_plan.test.table.n_rows == 40


def test_failed_or_stopped_query_is_kept(qtbot, workspace, sqlite_dialog):
    type_query(sqlite_dialog, "SELECT typo FROM customers")
    click(workspace, sqlite_dialog.open_button)
    assert "no such column: typo" in sqlite_dialog.banner.label.text()
    type_query(sqlite_dialog, ENDLESS_QUERY.format("max(i)"))
    sqlite_dialog.open_button.click()
    qtbot.waitUntil(lambda: sqlite_dialog.progress.activity.text() == "Running the query…")
    click(workspace, sqlite_dialog.progress.stop_button)
    assert workspace.jobs.wait(30) and sqlite_dialog.isVisible() and workspace.experiment is None
    type_query(sqlite_dialog, "SELECT spend, churn FROM customers WHERE id > 30")
    click(workspace, sqlite_dialog.open_button)
    assert workspace.table.n_rows == 10


def test_postgresql_from_connection_to_scoring(
    qtbot, window, workspace, postgresql_url, answers, tmp_path, monkeypatch
):
    window.welcome.database_button.click()
    dialog = get_dialog(window)
    dialog.connection.url.setText(postgresql_url.replace(PASSWORD, f"{PASSWORD}2"))
    click(workspace, dialog.connection.connect_button)
    assert "password authentication failed" in dialog.banner.label.text()
    assert PASSWORD not in dialog.banner.label.text() + dialog.connection.url.text()
    qtbot.keyClick(dialog.connection.password, Qt.Key.Key_Backspace)
    qtbot.keyClick(dialog.connection.password, Qt.Key.Key_Return)
    wait_until_idle(workspace)
    assert dialog.selector.tables.item(3).text() == "archive.customers"
    click(workspace, dialog.open_button)
    assert window.windowTitle().startswith("customers in shop")

    answers.choices += ["In a database…"]
    answers.paths += [tmp_path / "scored.csv", tmp_path / "shop.workbench"]
    window.commands["score"].trigger()
    dialog = get_dialog(window)
    dialog.connection.password.setText(PASSWORD)
    click(workspace, dialog.connection.connect_button)
    type_query(dialog, "SELECT * FROM customers WHERE id <= 4 ORDER BY id")
    click(workspace, dialog.open_button)
    assert pd.read_csv(tmp_path / "scored.csv")["prediction"].tolist() == ["no", "yes", "no", "yes"]

    window.document.save()
    wait_until_idle(workspace)
    monkeypatch.setattr(database, "connect_read_only", lambda *_: pytest.fail("Connected."))
    window.document.open(tmp_path / "shop.workbench")
    wait_until_idle(workspace)
    window.commands["import"].trigger()
    dialog = get_dialog(window)
    assert dialog.connection.url.text() == postgresql_url.replace(f":{PASSWORD}", "")
    assert dialog.selector.tables.count() == 0 and not workspace.errors
    dialog.reject()

    workspace.update("Edit", segment_budget=0.5)
    window.autosave.save()
    wait_until_idle(workspace)
    state_paths = [path for path in Path(os.environ["WORKBENCH_STATE"]).rglob("*") if path.is_file()]
    assert {".ini", ".workbench"} <= {path.suffix for path in state_paths}
    for path in (*state_paths, tmp_path / "shop.workbench"):
        content = path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        assert PASSWORD.encode() not in content
