"""Split criteria. Each module declares one STRATEGY."""
