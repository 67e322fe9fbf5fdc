import stat
import sys

from workbench.gui import preferences


def test_window_opens_without_a_writable_state_directory(request, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WORKBENCH_STATE", str(tmp_path / "file" / "state"))
    window = request.getfixturevalue("window")
    preferences.add_recent_file(tmp_path / "table.csv")
    assert window.isVisible() and preferences.get_recent_files() == [tmp_path / "table.csv"]
    if sys.platform != "win32":
        assert stat.S_IMODE(preferences.get_state_directory().stat().st_mode) == 0o700
