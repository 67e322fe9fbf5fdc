"""Folds, metrics, intervals, curves and comparison."""
