import sys

import pytest

from tests.support.gui import wait_until_idle


@pytest.mark.skipif(sys.platform != "linux", reason="Needs XDG directories.")
def test_the_menu_item_adds_the_launcher(window, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    window.commands["launcher"].trigger()
    wait_until_idle(workspace)
    assert "workbench.cli.gui_main %f" in (tmp_path / "applications/tree-workbench.desktop").read_text()
    assert window.status.currentMessage().startswith("Added Tree Workbench")
