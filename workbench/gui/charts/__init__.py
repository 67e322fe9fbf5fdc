"""Widgets shared by the Evaluation, Curves and Compare tabs."""
