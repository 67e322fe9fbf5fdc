"""The import options, with a live preview."""
