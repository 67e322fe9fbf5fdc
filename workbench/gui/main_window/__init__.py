"""The main window and the parts of it that surround the panels."""
