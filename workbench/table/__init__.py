"""Typed columns, roles, recipes and the read-only dataset."""
