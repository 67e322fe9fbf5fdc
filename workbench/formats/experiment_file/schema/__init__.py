"""The schema of experiment.json: one `Record` subclass for each saved dataclass, in modules by subject."""
