"""The recipe: replayable steps that transform the columns and rows of a table."""
