"""File readers, writers and exporters."""

EXPERIMENT_SUFFIX = ".workbench"
