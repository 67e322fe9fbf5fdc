"""The two exceptions that front ends expect."""


class WorkbenchError(ValueError):
    """Bad input. The message names the cause and is shown to the user as it is."""


class Cancelled(Exception):
    """The user cancelled the operation."""
