"""Tree construction and pruning."""
