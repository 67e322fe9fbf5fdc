"""The most common value at the node, within the row's class."""

from workbench.learning.strategy import MissingRouting, MissingStrategy

STRATEGY = MissingStrategy(
    key="node-class-most-common",
    label="Most common in the class",
    help="In training, a row with a gap follows its own class; later, the majority.",
    position=50,
    needs_classes=True,
    routing=MissingRouting.CLASS_MODE,
)
