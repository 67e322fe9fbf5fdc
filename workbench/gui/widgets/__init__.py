"""Small widgets and dialogs that several panels share."""
