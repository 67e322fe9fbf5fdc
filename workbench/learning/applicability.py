"""Which settings need a target with classes, and so do not apply to regression."""

from collections.abc import Iterable

from workbench.base.errors import WorkbenchError
from workbench.learning.options import FAMILIES, get_all_options
from workbench.learning.presets import DEFAULT_PRESET, PRESETS
from workbench.learning.settings import Settings


def find_class_options(settings: Settings) -> dict[str, str]:
    """Return, by option key, the name of each choice in `settings` that needs classes.

    A preset's criterion is not among them, since regression replaces it by squared error.
    """
    if PRESETS[settings.preset].needs_classes:
        return {"preset": f"preset {settings.preset}"} | find_class_options(
            Settings(DEFAULT_PRESET, settings.overrides)
        )
    names = {key: key for key in settings.overrides if get_all_options()[key].needs_classes}
    for family in FAMILIES:
        if settings.get_strategy(family).needs_classes:
            names[family] = f"{family} {settings[family]}"
    return names


def drop_class_options(settings: Settings) -> Settings:
    """Return `settings` with defaults in place of the choices that need classes."""
    names = find_class_options(settings)
    overrides = {key: value for key, value in settings.overrides.items() if key not in names}
    return Settings(DEFAULT_PRESET if "preset" in names else settings.preset, overrides)


def reject_class_options(names: Iterable[str], target: str) -> None:
    """Raise WorkbenchError if `names` lists any option, which the numeric `target` cannot use."""
    if options := [f"--{name.replace('_', '-')}" for name in names]:
        verb, pronoun = ("needs", "it") if len(options) == 1 else ("need", "them")
        raise WorkbenchError(
            f'{", ".join(options)} {verb} classes, but "{target}" is predicted as a number. '
            f"Remove {pronoun}, or cut the target into classes."
        )
