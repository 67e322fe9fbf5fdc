"""Files that another program holds open."""

import sys

import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.files import atomic_write, write_text
from workbench.formats.readers.registry import translate_read_errors

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="Only Windows locks open files.")

EXPECTED_MESSAGE = "open in another program, such as Excel"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    return path


def test_writing_names_the_lock_and_works_after_its_release(path):
    with path.open(), pytest.raises(WorkbenchError, match=EXPECTED_MESSAGE):
        write_text(path, "new")
    assert path.read_text() == "old"
    write_text(path, "new")
    assert path.read_text() == "new"


def test_a_lock_taken_during_the_write_is_named(path):
    with pytest.raises(WorkbenchError, match=EXPECTED_MESSAGE), atomic_write(path):
        stream = path.open()
    stream.close()
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "old"


def test_reading_names_an_exclusive_lock(path):
    import win32file

    handle = win32file.CreateFile(
        str(path), win32file.GENERIC_WRITE, 0, None, win32file.OPEN_EXISTING, 0, None
    )
    with pytest.raises(WorkbenchError, match=EXPECTED_MESSAGE), translate_read_errors(path):
        path.read_bytes()
    handle.Close()
