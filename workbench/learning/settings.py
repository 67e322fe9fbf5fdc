"""A preset and the options that override it."""

from dataclasses import dataclass, field
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.base.options import Option, OptionValue
from workbench.learning.options import FAMILIES, GENERAL_OPTIONS, get_all_options
from workbench.learning.presets import DEFAULT_PRESET, PRESETS
from workbench.learning.registry import get_strategies


@dataclass(frozen=True)
class Settings:
    """Learning settings. Overrides equal to the preset's value are dropped, so equivalent settings compare
    equal.
    """

    preset: str = DEFAULT_PRESET
    overrides: dict[str, OptionValue] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.preset, str) or self.preset not in PRESETS:
            raise WorkbenchError(f"The preset must be one of {', '.join(PRESETS)}, not {self.preset!r}.")
        if unknown := self.overrides.keys() - get_all_options().keys():
            raise WorkbenchError(f"There is no option {min(unknown)}.")
        checked = {key: get_all_options()[key].validate(value) for key, value in self.overrides.items()}
        changed = {key: value for key, value in checked.items() if value != self._get_preset_value(key)}
        object.__setattr__(self, "overrides", changed)

    def __getitem__(self, key: str) -> Any:
        return self.overrides[key] if key in self.overrides else self._get_preset_value(key)

    def with_overrides(self, **values: OptionValue) -> "Settings":
        return Settings(self.preset, self.overrides | values)

    def get_strategy(self, family: str) -> Any:
        return get_strategies(family)[self[family]]

    def get_active_options(self, is_regression: bool = False) -> tuple[Option, ...]:
        """Return the family options, the general options and those of the selected strategies.

        `is_regression` omits those that need classes.
        """
        strategy_options = (option for family in FAMILIES for option in self.get_strategy(family).options)
        options = (*(get_all_options()[family] for family in FAMILIES), *GENERAL_OPTIONS, *strategy_options)
        return tuple(option for option in options if not (is_regression and option.needs_classes))

    def to_dict(self, is_regression: bool = False) -> dict[str, OptionValue]:
        return {"preset": self.preset} | {
            option.key: self[option.key] for option in self.get_active_options(is_regression)
        }

    def summarize(self) -> str:
        """Return the preset's label and its overrides, such as "ID3, MDL, minimum leaf size 5"."""
        parts = [PRESETS[self.preset].label]
        for option in self.get_active_options():
            if option.key in self.overrides:
                parts.append(_format_option(option, self[option.key]))
        return ", ".join(parts)

    def _get_preset_value(self, key: str) -> OptionValue:
        values = PRESETS[self.preset].values
        return values[key] if key in values else get_all_options()[key].default


def _format_option(option: Option, value: OptionValue) -> str:
    if option.choices:
        return next(choice.label for choice in option.choices if choice.key == value)
    if isinstance(value, bool):
        return ("" if value else "no ") + option.label.lower()
    return f"{option.label.lower()} {'unlimited' if value is None else value}"
