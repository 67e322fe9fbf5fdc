"""Trees and rule lists: their arrays, prediction, transforms and text formatting."""
