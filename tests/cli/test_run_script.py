"""When ./run uses sudo. System commands are stubbed, so nothing is installed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="./run installs system packages only on Linux."
)

RUN_SCRIPT = Path(__file__).parents[2] / "run"
STUB_COMMANDS = {
    "ldconfig": "echo 'libGL.so.1 (libc6) => /lib/libGL.so.1'",
    "sudo": 'echo "sudo: $*"',
    "apt-get": "exit 1",
}


def run_installer(answer=None, **variables):
    """With an answer, it is typed at a terminal."""
    # Root is never asked, and other users cannot reach root's tmp_path.
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        shutil.copy(RUN_SCRIPT, directory)
        for name, script in STUB_COMMANDS.items():
            Path(directory, name).write_text(f"#!/bin/sh\n{script}\n")
            Path(directory, name).chmod(0o755)
        keyboard, terminal = os.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        done = subprocess.run(
            ["bash", "-c", 'source ./run; install_libraries "${qt_libraries[@]}"'],
            cwd=directory,
            env={"PATH": f"{directory}:/usr/bin:/bin", **variables},
            user=65534 if os.geteuid() == 0 else None,
            stdin=subprocess.DEVNULL if answer is None else terminal,
            capture_output=True,
            text=True,
        )
        os.close(keyboard)
        os.close(terminal)
    assert done.stdout == ""
    return done


@pytest.mark.parametrize("answer", [None, "", "n"])
def test_without_a_yes_it_only_shows_the_command(answer):
    done = run_installer(answer)
    assert done.returncode == 1 and "sudo: " not in done.stderr
    assert "sudo apt-get install libdbus-1-3 libegl1" in done.stderr
    assert ("[y/N]" in done.stderr) == (answer is not None)


@pytest.mark.parametrize("consent", [{"answer": "y"}, {"CI": "true"}])
def test_with_consent_it_installs_only_what_is_missing(consent):
    done = run_installer(**consent)
    assert done.returncode == 0 and "install --no-install-recommends libdbus-1-3 libegl1" in done.stderr
    assert "libgl1" not in done.stderr and ("[y/N]" in done.stderr) == ("answer" in consent)
