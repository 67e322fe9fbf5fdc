"""Option declarations, shared by the GUI form, the CLI, the estimator and the experiment file."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from workbench.base.errors import WorkbenchError

OptionValue = bool | int | float | str | None


@dataclass(frozen=True)
class OptionChoice:
    key: str
    label: str
    help: str


@dataclass(frozen=True)
class Option:
    """The key is a Python name; the command line spells it with hyphens. A default of None means no limit."""

    key: str
    label: str
    help: str
    type: type[bool] | type[int] | type[float] | type[str]
    default: OptionValue
    choices: tuple[OptionChoice, ...] = ()
    minimum: float = -math.inf
    maximum: float = math.inf
    needs_classes: bool = False  # Whether regression refuses the option.

    def validate(self, value: object) -> OptionValue:
        """Return `value` as this option's type, or raise WorkbenchError if it is invalid."""
        if value is None and self.default is None:
            return None
        if self.type is str and not self.choices:
            # A class label from Python can be a whole number or a boolean.
            if not isinstance(value, str | Real | np.bool_):
                raise self._make_error(value, "text or a number")
            return str(value).removesuffix(".0") if isinstance(value, Real) else str(value)
        if self.type is str:
            keys = [choice.key for choice in self.choices]
            if value not in keys:
                raise self._make_error(value, "one of " + ", ".join(keys))
            return str(value)
        if self.type is bool:
            if not isinstance(value, bool | np.bool_):
                raise self._make_error(value, "true or false")
            return bool(value)
        if not isinstance(value, Integral if self.type is int else Real) or isinstance(value, bool):
            raise self._make_error(value, "a whole number" if self.type is int else "a number")
        if not self.minimum <= float(value) <= self.maximum:
            maximum_text = f" and at most {self.maximum:.10g}" if self.maximum < math.inf else ""
            raise self._make_error(value, f"at least {self.minimum:.10g}{maximum_text}")
        return int(float(value)) if self.type is int else float(value)

    def _make_error(self, value: object, expected: str) -> WorkbenchError:
        return WorkbenchError(f"The option {self.key} must be {expected}, not {value!r}.")
