"""Missing values as a separate category."""

from workbench.learning.strategy import MissingRouting, MissingStrategy

STRATEGY = MissingStrategy(
    key="own-value",
    label="Separate category",
    help="Missing is one more value. Best when a gap itself says something.",
    position=20,
    routing=MissingRouting.SEPARATE_CATEGORY,
)
