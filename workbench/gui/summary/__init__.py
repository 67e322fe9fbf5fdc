"""The result summary above the tabs."""
