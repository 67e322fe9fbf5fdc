"""`workbench compile`: fill the kernel cache."""

import click

from workbench.cli.output import show_progress
from workbench.services.precompilation import compile_all_methods, compile_default_method


@click.command()
@click.option("--default-only", is_flag=True, help="Compile only the default method.")
def command(default_only: bool) -> None:
    """Compile the methods now, so that their first use is fast."""
    with show_progress() as progress:
        (compile_default_method if default_only else compile_all_methods)(progress)
