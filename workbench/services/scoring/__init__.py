"""Batch scoring: apply a model to another table."""
