"""Named sets of option values. An option that a preset omits takes its default."""

from dataclasses import dataclass

from workbench.base.options import OptionChoice, OptionValue


@dataclass(frozen=True)
class Preset(OptionChoice):
    values: dict[str, OptionValue]
    needs_classes: bool = False
    regression_help: str = ""  # Replaces `help` if that names a criterion for classes.


PRESETS = {
    preset.key: preset
    for preset in (
        Preset(
            "auto",
            "Auto",
            "A small, accurate tree with nothing to tune. The best choice for most tables.",
            {"splits": "binary", "pruning": "auto"},
        ),
        Preset(
            "id3",
            "ID3",
            "Quinlan's original: information gain, a branch per value, no pruning.",
            {},
            regression_help="ID3 with squared error: a branch per value, no pruning.",
        ),
        Preset(
            "c45",
            "C4.5",
            "ID3's successor, known in Weka as J48: gain ratio and error-based pruning.",
            {
                "criterion": "gain-ratio",
                "pruning": "error-based",
                "missing": "fractional",
                "min_leaf": 2,
                "cautious_thresholds": True,
            },
            needs_classes=True,
        ),
        Preset(
            "cart",
            "CART",
            "Binary splits by the Gini index, with the size chosen by cross-validation.",
            {"criterion": "gini", "splits": "binary", "pruning": "cost-complexity"},
            regression_help="Binary splits by squared error, with the size chosen by cross-validation.",
        ),
    )
}
DEFAULT_PRESET = "auto"


def get_preset_help(key: str, is_regression: bool) -> str:
    preset = PRESETS[key]
    return preset.regression_help if is_regression and preset.regression_help else preset.help
