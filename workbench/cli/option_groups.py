"""Bundle click options that several commands share into one argument."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

CommandCallback = Callable[..., Any]
CommandDecorator = Callable[[CommandCallback], CommandCallback]


def group_options(
    decorators: Sequence[CommandDecorator], name: str, factory: Callable[..., object]
) -> CommandDecorator:
    """Return a decorator that adds click parameters, and passes `factory(**values)` as the
    argument `name`.
    """

    def decorator(function: CommandCallback) -> CommandCallback:
        @functools.wraps(function)
        def wrapper(**values: Any) -> Any:
            group_values = {key: values.pop(key) for key in keys}
            return function(**values, **{name: factory(**group_values)})

        existing_parameters = list(getattr(function, "__click_params__", []))
        wrapper.__dict__["__click_params__"] = parameters = list(existing_parameters)
        for decorator in reversed(decorators):
            decorator(wrapper)
        keys = [parameter.name for parameter in parameters[len(existing_parameters) :]]
        return wrapper

    return decorator


derive_option = click.option(
    "--derive",
    metavar='"NAME = FORMULA"',
    multiple=True,
    help="Add a column computed from others; repeatable.",
)
