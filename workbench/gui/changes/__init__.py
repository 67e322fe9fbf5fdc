"""Replacing the table, and the differences between runs."""
