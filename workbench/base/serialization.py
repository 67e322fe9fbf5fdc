"""Field metadata for the types that are saved in an experiment file."""

# A field's metadata, if it holds something of single rows. A copy saved without rows has None there
# if the field's type allows it, and otherwise an empty array.
PER_ROW = {"per_row": True}
