import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.databases import create_postgresql_shop

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if os.name == "nt":
    # The offscreen platform does not find the system's fonts on Windows.
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"], "Fonts")))


@pytest.fixture(autouse=True)
def _private_state(monkeypatch, tmp_path_factory):
    """No test touches the user's recent files, autosaves or log."""
    monkeypatch.setenv("WORKBENCH_STATE", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def postgresql_server():
    """Start a server on a private socket. Yield psql's path and the socket directory."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    initdb = next(filter(None, found), None)
    if initdb is None or os.name != "posix":
        pytest.skip("PostgreSQL is not installed (Debian: apt install postgresql).")
    programs = Path(initdb).resolve().parent
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pg") as directory:
        if user:
            shutil.chown(directory, user)

        def run_program(program, *arguments):
            command = [programs / program, "-D", f"{directory}/data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        run_program("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        Path(directory, "data/pg_hba.conf").write_text(
            "local all tester trust\nlocal all all scram-sha-256\n"
        )
        run_program("pg_ctl", "-w", "-l", "log", "-o", f"-k {directory} -c listen_addresses='' -F", "start")
        try:
            yield programs / "psql", directory
        finally:
            run_program("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def postgresql_url(postgresql_server):
    return create_postgresql_shop(postgresql_server[1])
