"""Run the command line in the test process and capture its output."""

import contextlib
import io
import json
import os
from dataclasses import dataclass
from unittest import mock

from workbench.cli.main import run_command_line


@dataclass
class CliResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def run_cli(*arguments):
    """Run the CLI with `arguments`. Unexpected exceptions propagate, so they cannot pass as user errors."""
    out, err = io.StringIO(), io.StringIO()
    debugging = mock.patch.dict(os.environ, WORKBENCH_DEBUG="1")
    with debugging, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run_command_line([str(argument) for argument in arguments])
    return CliResult(status, out.getvalue(), err.getvalue())
