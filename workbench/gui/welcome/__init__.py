"""What the window shows before a table is open."""
