"""Charts of results. Making one is cheap: matplotlib is imported only when it is drawn."""
