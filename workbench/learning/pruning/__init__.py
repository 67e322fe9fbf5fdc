"""Pruning strategies. Each module declares one STRATEGY."""
