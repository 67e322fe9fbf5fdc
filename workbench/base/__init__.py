"""Utilities for every layer: errors, options, progress, threads and file writing."""
