"""The `workbench` command. It imports only the command that is run, since start-up time is mostly imports."""

import difflib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from workbench.base.errors import Cancelled, WorkbenchError
from workbench.base.location import remove_passwords
from workbench.cli.process_setup import configure_process

# Each is a module of this package that defines `command`, which get_command imports.
COMMANDS = {
    "describe": "Say how a table was read.",
    "learn": "Learn a tree and print it.",
    "evaluate": "Estimate accuracy and cost on rows held out from learning.",
    "curve": "Show how the results grow with the number of rows.",
    "compare": "Rank methods on the same folds.",
    "segments": "List the leaves by rate, and select the best for a budget.",
    "predict": "Score another table with a saved experiment's model.",
    "refresh": "Replace the table, and compare the old tree with a new one.",
    "export": "Write a saved model as a picture, rules, SQL, Python or PMML.",
    "report": "Write a saved experiment as an HTML or PDF report.",
    "compile": "Compile the methods now, so that their first use is fast.",
    "launcher": "Add a launcher, and open .workbench files by double-click.",
}

_EXIT_BAD_INPUT, _EXIT_BAD_USAGE, _EXIT_INTERRUPTED, _EXIT_PIPE_CLOSED = 1, 2, 130, 141


class _LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        match cmd_name:
            case "describe":
                from workbench.cli.describe import command
            case "learn":
                from workbench.cli.learn import command
            case "evaluate":
                from workbench.cli.evaluate import command
            case "curve":
                from workbench.cli.curve import command
            case "compare":
                from workbench.cli.compare import command
            case "segments":
                from workbench.cli.segments import command
            case "predict":
                from workbench.cli.predict import command
            case "refresh":
                from workbench.cli.refresh import command
            case "export":
                from workbench.cli.export import command
            case "report":
                from workbench.cli.report import command
            case "compile":
                from workbench.cli.compile import command
            case "launcher":
                from workbench.cli.launcher import command
            case _:
                raise click.UsageError(f'There is no command "{cmd_name}".', ctx)
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[str, click.Command, list[str]]:
        name = args[0]
        if name in COMMANDS:
            return name, self.get_command(ctx, name), args[1:]
        if not os.path.exists(name):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            close_matches = difflib.get_close_matches(name, COMMANDS, n=1)
            suggestion = f' Did you mean "{close_matches[0]}"?' if close_matches else ""
            raise click.UsageError(f'There is no file or command "{name}".{suggestion}', ctx)
        return "", _open_window, args

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=_LazyCommandGroup,
    invoke_without_command=True,
    subcommand_metavar="[FILE | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="tree-workbench", message="Tree Workbench %(version)s")
@click.pass_context
def _run_workbench(context: click.Context) -> None:
    """Small, readable, cost-aware decision trees.

    With no command, opens the window, on FILE if a table or an experiment is named.
    """
    if context.invoked_subcommand is None:
        context.invoke(_open_window, file=None)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def _open_window(file: Path | None) -> None:
    """Open the window on a table or an experiment."""
    if sys.platform == "linux" and not any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    ):
        program = click.get_current_context().find_root().info_name
        raise WorkbenchError(
            "There is no display, so the window cannot open. The commands need none. Try:\n\n"
            f"    {program} learn sample:tennis\n    {program} --help"
        )
    from workbench.gui.app import launch

    raise click.exceptions.Exit(launch(file))


def run_command_line(arguments: Sequence[str]) -> int:
    """Run the command line `arguments` and return the exit status. Any error is printed as one message."""
    program = os.environ.get("WORKBENCH_COMMAND", "workbench")
    try:
        with _run_workbench.make_context(program, list(arguments)) as context:
            _run_workbench.invoke(context)
    except click.exceptions.Exit as exit_request:
        return exit_request.exit_code
    except click.UsageError as error:
        path = (error.ctx.command_path if error.ctx else program).strip()
        message = remove_passwords(error.format_message(), arguments)
        return _report_failure(f'{message} See "{path} --help".', _EXIT_BAD_USAGE)
    except WorkbenchError as error:
        return _report_failure(
            remove_passwords(f"{error}{_suggest_option(error)}", arguments), _EXIT_BAD_INPUT
        )
    except (KeyboardInterrupt, Cancelled):
        return _report_failure("Stopped.", _EXIT_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_PIPE_CLOSED
    except MemoryError:
        return _report_failure("There is not enough memory for this job.", _EXIT_BAD_INPUT)
    except Exception as error:
        if os.environ.get("WORKBENCH_DEBUG"):
            raise
        return _report_failure(
            f"Unexpected error: {type(error).__name__}: {error}. WORKBENCH_DEBUG=1 shows where.",
            _EXIT_BAD_INPUT,
        )
    return 0


def _suggest_option(error: WorkbenchError) -> str:
    """Return a hint that names the option which resolves `error`, or ""."""
    from workbench.table.cell_counts import EmptyColumnError
    from workbench.table.discretization import ContinuousTargetError
    from workbench.table.source import AmbiguousImportError

    if isinstance(error, EmptyColumnError):
        return " To score anyway, add --allow-empty-columns."
    if isinstance(error, ContinuousTargetError):
        return f' If each of its values is a class, add --text-columns "{error.column}".'
    if isinstance(error, AmbiguousImportError) and error.option == "table":
        return " (--table or --query)"
    return f" (--{error.option.replace('_', '-')})" if isinstance(error, AmbiguousImportError) else ""


def _report_failure(message: str, exit_status: int) -> int:
    from workbench.cli.output import print_text

    print_text(message, err=True)
    return exit_status


def main() -> NoReturn:
    configure_process()
    sys.exit(run_command_line(sys.argv[1:]))
