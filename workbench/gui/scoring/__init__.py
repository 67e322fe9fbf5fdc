"""Applying the current model to another table."""
