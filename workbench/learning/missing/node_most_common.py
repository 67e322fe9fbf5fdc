"""The most common value at the node."""

from workbench.learning.strategy import MissingRouting, MissingStrategy

STRATEGY = MissingStrategy(
    key="node-most-common",
    label="Most common at the node",
    help="A row with a missing value takes the branch of most rows at that split.",
    position=40,
    routing=MissingRouting.NODE_MODE,
)
