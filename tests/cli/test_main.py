"""Behaviour common to all commands."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.cli_runner import run_cli
from workbench.base.errors import WorkbenchError
from workbench.cli import gui_main, main, output
from workbench.learning.options import get_all_options

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Needs POSIX signals and terminals.")


def run_python(script, **options):
    return subprocess.Popen([sys.executable, "-c", script], text=True, **options)


@pytest.mark.parametrize("name", main.COMMANDS)
def test_every_command_has_help(name):
    assert main.COMMANDS[name] in run_cli("--help").out
    assert run_cli(name, "-h").out.startswith(f"Usage: workbench {name} ")


def test_every_declared_option_is_on_the_command_line():
    displayed = run_cli("learn", "--help").out
    assert [key for key in get_all_options() if f"--{key.replace('_', '-')} " not in displayed] == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["lern", "a.csv"], 2, 'Did you mean "learn"?'),
        (["nothing.csv"], 2, 'no file or command "nothing.csv"'),
        (["learn"], 2, "Missing argument 'TABLE'"),
        (["learn", "nothing.csv"], 1, "nothing.csv"),
        (["learn", "sample:nothing"], 1, "The samples are: tennis"),
        (["learn", "sample:tennis", "--prunning", "mdl"], 2, "--pruning"),
        (["learn", "sample:tennis", "--pruning", "hard"], 2, "'reduced-error'"),
        (["learn", "sample:tennis", "--min-leaf", "1.5"], 2, '"1.5" is not a whole number'),
        (["learn", "sample:tennis", "--min-leaf", "0"], 1, "at least 1"),
        (["learn", "sample:tennis", "--smoothing", "nan"], 1, "at least 0"),
        (["learn", "sample:tennis", "--target", "[red]x[/red]"], 1, 'no column "[red]x[/red]"'),
        (["learn", "sample:tennis", "--costs", "a", "--benefits", "b"], 1, "not both"),
        (["learn", "sample:tennis", "--column-cost", "3"], 1, "COLUMN=NUMBER"),
        (["learn", "sample:tennis", "--save", "no/folder.workbench"], 1, "does not exist"),
        (["learn", "sample:tennis", "--save", "tree.csv"], 1, "must end in .workbench"),
        (["learn", "sample:tennis", "--image", "tree.gif"], 1, "must end in .png"),
        (["learn", "sample:tennis", "--without-rows"], 2, "needs --save"),
    ],
)
def test_bad_input_ends_in_one_line(arguments, status, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run_cli(*arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("error", "message"),
    [(KeyError("x"), "Unexpected error: KeyError"), (WorkbenchError("a\x1b[2Jb"), r"a\x1b[2Jb")],
)
def test_no_error_shows_a_traceback_or_steers_the_terminal(monkeypatch, capsys, error, message):
    def raise_error(*_):
        raise error

    monkeypatch.delenv("WORKBENCH_DEBUG", raising=False)
    monkeypatch.setattr("workbench.cli.experiment_options.open_experiment", raise_error)
    assert main.run_command_line(["learn", "a.csv"]) == 1
    assert capsys.readouterr().err.startswith(message)


def test_the_window_gets_the_file(monkeypatch, tmp_path):
    (path := tmp_path / "my table.csv").touch()
    opened = []
    monkeypatch.setattr("workbench.gui.app.launch", lambda path: opened.append(path) or 3)
    assert [run_cli().status, run_cli(path).status] == [3, 3]
    assert opened == [None, path]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a display.")
def test_with_no_display_it_offers_a_command_that_works(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    outcome = run_cli()
    assert outcome.status == 1 and "no display" in outcome.err
    offered = outcome.err.splitlines()[2].split()
    assert offered[0] == "workbench" and run_cli(*offered[1:]).status == 0


def test_the_way_to_the_window_imports_nothing_slow():
    script = "import sys, workbench.cli.main, workbench.gui.app; print(*sys.modules)"
    imported = run_python(script, stdout=subprocess.PIPE).communicate()[0].split()
    slow_modules = {"pandas", "numba", "pyarrow", "matplotlib", "scipy", "pydantic", "pydantic_core"}
    assert "PySide6" in imported and not slow_modules & set(imported)


def test_start_up_leaves_pandas_importable():
    script = "from workbench.cli import main; main.configure_process(); import pandas; print(pandas.__name__)"
    assert run_python(script, stdout=subprocess.PIPE).communicate()[0].split() == ["pandas"]


def test_output_is_literal_aligned_and_strict_json(capsys):
    output.print_table(["name", "n"], [["東京", "1"], ["[b]x\x1b", "22"]])
    assert capsys.readouterr().out.splitlines() == ["name       n", "東京       1", r"[b]x\x1b  22"]
    output.print_json({"a": (float("nan"), 1.5)})
    assert capsys.readouterr().out.split() == ["{", '"a":', "[", "null,", "1.5", "]", "}"]


STUB_MODULE = """
import sys, types, click
from workbench.cli import gui_main, main, output

@click.command()
def command():
{}
sys.modules["workbench.cli.learn"] = types.SimpleNamespace(command=command)
sys.argv = ["workbench", "learn"]
main.main()
"""


def test_redirected_output_is_utf8_in_any_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    script = STUB_MODULE.format(r"    output.print_text('\u2264'); output.print_text('\u6771', err=True)")
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, env=environment)
    assert (result.stdout.decode().strip(), result.stderr.decode().strip()) == ("≤", "東")


def test_a_command_runs_without_standard_streams():
    body = "    with output.show_progress(): output.print_text('line')"
    with run_python("import sys; sys.stdout = sys.stderr = None" + STUB_MODULE.format(body)) as process:
        assert process.wait() == 0


def test_the_gui_entry_point_passes_the_file_to_the_window(monkeypatch):
    opened = []
    monkeypatch.setattr("workbench.gui.app.launch", lambda path: opened.append(path.name) or 3)
    monkeypatch.setattr(gui_main, "configure_process", lambda: None)
    monkeypatch.setattr(sys, "argv", ["workbench-gui", "my tree.workbench"])
    with pytest.raises(SystemExit, match="3"):
        gui_main.main()
    assert opened == ["my tree.workbench"]


def test_a_closed_pipe_is_quiet():
    script = STUB_MODULE.format("    while True: output.print_text('line')")
    with run_python(script, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 141)


@posix_only
@pytest.mark.parametrize("listening", [True, False])
def test_a_terminal_shows_a_bar_and_ctrl_c_stops_workers(listening):
    work = f"""
    import signal, time
    output._GRACE_SECONDS = {60 if listening else 0.1}
    from concurrent.futures import ThreadPoolExecutor
    signal.signal(signal.SIGINT, signal.default_int_handler)
    def spin():
        while not (progress.stop_flag[0] and {listening}): time.sleep(0.01)
        print('heard', file=sys.stderr)
    with output.show_progress() as progress, ThreadPoolExecutor() as pool:
        progress.report(0.5, "Fold [bold]3")
        pool.submit(spin).result()
    """
    screen, terminal = os.openpty()
    with run_python(STUB_MODULE.format(work), stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        displayed = b""
        while b"Fold [bold]3" not in displayed or b"50%" not in displayed:
            displayed += os.read(screen, 4096)
        time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while more := os.read(screen, 4096):
                displayed += more
    os.close(screen)
    assert (
        process.returncode == 130
        and b"Traceback" not in displayed
        and displayed.strip().endswith(b"Stopped.")
    )
    assert (b"heard" in displayed) == listening
