"""Missing-value strategies. Each module declares one STRATEGY."""
