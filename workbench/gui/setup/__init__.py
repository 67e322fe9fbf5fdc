"""The left panel: target, method and costs."""
