"""The dialog that exports a model as rules, code or a graph."""
