"""The run configuration, its results, and the pipeline that every front end calls."""
