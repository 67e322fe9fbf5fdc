"""One drawing of a tree, for the screen and for every image."""
