"""Cost matrices, and the objectives that turn node statistics into predictions and losses."""
