"""`workbench launcher`: add or remove the desktop launcher."""

import click

from workbench.cli.output import print_text
from workbench.services.launcher import install_launcher, remove_launcher


@click.command()
@click.option("--remove", is_flag=True, help="Remove the launcher and the file association.")
def command(remove: bool) -> None:
    """Add a launcher for the current user, and open .workbench files by double-click."""
    print_text(remove_launcher() if remove else install_launcher())
