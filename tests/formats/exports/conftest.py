import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import export_engines


@pytest.fixture(scope="session")
def postgresql(postgresql_server):
    return export_engines.PostgresEngine(*postgresql_server)


@pytest.fixture(scope="session")
def pmml():
    if not (importlib.util.find_spec("pypmml") and shutil.which("java")):
        pytest.skip("The PMML scorer needs pypmml and Java (Debian: apt install default-jre-headless).")
    command = [sys.executable, Path(__file__).with_name("pmml_scorer.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield export_engines.PmmlEngine(process)


@pytest.fixture(params=["python", "sqlite", "postgresql", "pmml"])
def engine(request):
    in_process = {"python": export_engines.run_python_export, "sqlite": export_engines.run_sqlite_export}
    return in_process.get(request.param) or request.getfixturevalue(request.param)
