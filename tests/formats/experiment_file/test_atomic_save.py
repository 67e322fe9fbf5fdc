import os
import random
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.files import atomic_write, check_output_is_not_input, write_text
from workbench.formats.experiment_file import load_experiment

pytestmark = pytest.mark.skipif(
    sys.platform == "win32", reason="Needs POSIX signals, limits and permissions."
)

PREAMBLE = """
import os, resource, sys
from pathlib import Path
from workbench.base.errors import WorkbenchError
path = Path(sys.argv[1])
"""
SAVE_SCRIPT = """
from workbench.formats.experiment_file import load_experiment, save_experiment
experiment = load_experiment(path)
save_experiment(experiment, path)
"""


def capture_subprocess_error(setup_code, action, path):
    script = f"{PREAMBLE}{setup_code}\ntry: {action}\nexcept WorkbenchError as error: print(error)"
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def test_a_process_killed_in_mid_save_leaves_a_whole_file(sample_file, tmp_path):
    path, rng = Path(shutil.copy(sample_file, tmp_path)), random.Random(0)
    script = f"{PREAMBLE}{SAVE_SCRIPT}print(flush=True)\nwhile True: save_experiment(experiment, path)"
    with subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE) as saver:
        try:
            saver.stdout.readline()
            # A stopped process leaves on disk what a killed one would, so one process serves many trials.
            caught_writing = 0
            for _ in range(2000):
                time.sleep(rng.random() / 200)
                saver.send_signal(signal.SIGSTOP)
                os.waitpid(saver.pid, os.WUNTRACED)
                assert len(load_experiment(path).runs) == 3
                caught_writing += any(draft.stat().st_size for draft in tmp_path.glob(".draft*"))
                if caught_writing == 10:
                    break
                saver.send_signal(signal.SIGCONT)
        finally:
            saver.kill()
    assert caught_writing == 10 and len(load_experiment(path).runs) == 3


def test_running_out_of_room_leaves_the_old_file(sample_file, tmp_path):
    """A limit on file size makes the system refuse a write half way, as a full disk does."""
    path = Path(shutil.copy(sample_file, tmp_path))
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size - 3000,) * 2)"
    assert f'Cannot write "{path}": file too large' in capture_subprocess_error(
        SAVE_SCRIPT + limit, "save_experiment(experiment, path)", path
    )
    assert list(tmp_path.iterdir()) == [path] and len(load_experiment(path).runs) == 3


@pytest.mark.parametrize(
    ("directory_mode", "file_mode", "cause"),
    [(0o555, 0o666, "permission denied"), (0o777, 0o444, "read-only")],
)
def test_a_read_only_directory_or_file_is_unchanged(directory_mode, file_mode, cause):
    # Permissions do not bind root, and other users cannot reach root's tmp_path.
    as_a_user = "from workbench.base.files import write_text\nif os.geteuid() == 0: os.setuid(65534)"
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "a.txt")).write_text("old")
        path.chmod(file_mode)
        path.parent.chmod(directory_mode)
        assert cause in capture_subprocess_error(as_a_user, "write_text(path, 'new')", path)
        assert [element.read_text() for element in path.parent.iterdir()] == ["old"]


def test_permissions_and_links_survive(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    path.chmod(0o640)
    (link := tmp_path / "link.txt").symlink_to(path)
    write_text(link, "new")
    assert link.is_symlink() and path.read_text() == "new" and stat.S_IMODE(path.stat().st_mode) == 0o640
    with atomic_write(path, private=True) as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(WorkbenchError, match="is an input"):
        check_output_is_not_input(link, None, "", tmp_path / "gone", path)


def test_only_files_are_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for path, cause in [
        (pipe, "not a file"),
        (tmp_path, "not a file"),
        (tmp_path / "no" / "a", "does not exist"),
    ]:
        with pytest.raises(WorkbenchError, match=cause):
            write_text(path, "new")
    assert pipe.is_fifo()
