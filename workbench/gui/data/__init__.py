"""The Data tab: the rows, the columns, and the steps that change them."""
