"""Fractional routing: a row with a missing value follows every branch with proportional weight."""

from workbench.learning.strategy import MissingRouting, MissingStrategy

STRATEGY = MissingStrategy(
    key="fractional",
    label="Fractional",
    help="A row with a gap goes down every branch, in proportion. C4.5's choice.",
    position=60,
    routing=MissingRouting.FRACTIONAL,
)
