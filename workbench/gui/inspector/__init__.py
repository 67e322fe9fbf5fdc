"""The node inspector: node statistics, candidate splits and what-if predictions."""
