"""The implementation of run.cmd: set up the virtual environment, then run the window, a command or the tests.

It runs before any dependency is installed. Set-up writes only to standard error, so output can be piped.
"""

import hashlib
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).absolute().parents[1]
VENV = ROOT / ".venv"
PYTHON, PYTHONW = VENV / "Scripts" / "python.exe", VENV / "Scripts" / "pythonw.exe"
DEFAULT_TEST_ARGUMENTS = ["--numprocesses", "auto", "--maxprocesses", "4", "--dist", "loadfile"]


def install_project(extra: str) -> None:
    """Install the project with `extra`, or with none for "base", unless its requirements are unchanged."""
    fingerprint = _compute_fingerprint([ROOT / "pyproject.toml", ROOT / "constraints.txt"])
    if PYTHON.exists() and _is_stamp_current(f"installed-{extra}", fingerprint):
        return
    print(f"Installing Python packages into {VENV}. The first time takes a few minutes.", file=sys.stderr)
    if not PYTHON.exists() or subprocess.run([PYTHON, "-c", "import pip"], capture_output=True).returncode:
        _run_setup_step([sys.executable, "-m", "venv", "--clear", VENV], f'Could not create "{VENV}".')
    pip_options = ["--quiet", "--disable-pip-version-check", "--constraint", "constraints.txt"]
    _run_setup_step(
        [
            PYTHON,
            "-m",
            "pip",
            "install",
            *pip_options,
            "--editable",
            "." if extra == "base" else f".[{extra}]",
        ],
        "Could not install the Python packages.",
    )
    for name in (extra, "base"):
        (VENV / f"installed-{name}").write_bytes(fingerprint)


def compile_methods() -> None:
    """Compile the default method, then the others in the background, unless the sources are unchanged."""
    fingerprint = _compute_fingerprint([VENV / "installed-base", *sorted((ROOT / "workbench").rglob("*.py"))])
    if _is_stamp_current("compiled", fingerprint):
        return
    print("Compiling the default method. This happens once.", file=sys.stderr)
    arguments = ["-P", "-m", "workbench", "compile"]
    _run_setup_step([PYTHON, *arguments, "--default-only"], "Could not compile the default method.")
    (VENV / "compiled").write_bytes(fingerprint)
    _start_detached(arguments, subprocess.IDLE_PRIORITY_CLASS)


def _compute_fingerprint(paths: Iterable[Path]) -> bytes:
    """Hash the contents of `paths`, with the locations of the project and of the base interpreter."""
    return hashlib.sha256(
        b"".join([bytes(ROOT), sys.executable.encode(), *map(Path.read_bytes, paths)])
    ).digest()


def _is_stamp_current(name: str, fingerprint: bytes) -> bool:
    return (VENV / name).exists() and (VENV / name).read_bytes() == fingerprint


def _run_setup_step(command: list[str | Path], failure_message: str) -> None:
    if subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit(failure_message)


def _start_detached(arguments: list[str], creation_flags: int = 0) -> None:
    """Start Python with `arguments` and no console, so that it outlives the console of run.cmd."""
    null = subprocess.DEVNULL
    subprocess.Popen(
        [PYTHONW, *arguments], stdin=null, stdout=null, stderr=null, creationflags=creation_flags
    )


def _run_in_foreground(arguments: list[str], working_directory: Path | None = None) -> int:
    # The child process receives Ctrl+C too, and decides the exit status.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.run([PYTHON, *arguments], cwd=working_directory).returncode


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install_project("test")
        return _run_in_foreground(["-m", "pytest", *(arguments[1:] or DEFAULT_TEST_ARGUMENTS)], ROOT)
    install_project("base")
    compile_methods()
    if arguments:
        return _run_in_foreground(["-P", "-m", "workbench", *arguments])
    _start_detached(["-P", "-m", "workbench.cli.gui_main"])
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
