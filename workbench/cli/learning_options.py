"""Click options generated from the declared learning options."""

import click

from workbench.base.options import Option, OptionValue
from workbench.cli.option_groups import CommandDecorator
from workbench.learning.options import get_all_options
from workbench.learning.presets import DEFAULT_PRESET, PRESETS
from workbench.learning.settings import Settings

NO_LIMIT = "none"


def build_learning_options() -> list[CommandDecorator]:
    preset = click.option(
        "--preset",
        type=click.Choice(list(PRESETS), case_sensitive=False),
        help=f"A method, {DEFAULT_PRESET} by default. The options below override it.",
    )
    return [preset, *map(_to_click_option, get_all_options().values())]


def resolve_settings(saved: Settings, preset: str | None, **values: OptionValue) -> Settings:
    """Apply `preset` and the option `values` to the `saved` settings. A preset resets all but the seed."""
    overrides = {
        key: None if value == NO_LIMIT and get_all_options()[key].default is None else value
        for key, value in values.items()
        if value is not None
    }
    # The seed chooses the folds, on which one preset is compared with another.
    base = Settings(preset).with_overrides(seed=saved["seed"]) if preset else saved
    return base.with_overrides(**overrides)


def describe_inactive_options(settings: Settings) -> tuple[str, ...]:
    inactive_names = [key.replace("_", "-") for key in settings.overrides if key not in settings.to_dict()]
    return tuple(f"--{name} belongs to another method, and has no effect here." for name in inactive_names)


def _to_click_option(option: Option) -> CommandDecorator:
    flag = "--" + option.key.replace("_", "-")
    if option.type is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", option.key, default=None, help=option.help)
    if option.choices:
        choices = click.Choice([choice.key for choice in option.choices], case_sensitive=False)
        return click.option(flag, option.key, type=choices, help=option.help)
    if option.type is str:
        return click.option(flag, option.key, metavar=option.key.split("_")[-1].upper(), help=option.help)

    def parse_number(text: str) -> OptionValue:
        if option.default is None and text.lower() == NO_LIMIT:
            return NO_LIMIT
        try:
            return option.type(text)
        except ValueError:
            raise click.BadParameter(f'"{text}" is not a {"whole " * (option.type is int)}number.') from None

    metavar = ("N" if option.type is int else "X") + (f"|{NO_LIMIT}" if option.default is None else "")
    return click.option(flag, option.key, type=parse_number, metavar=metavar, help=option.help)
