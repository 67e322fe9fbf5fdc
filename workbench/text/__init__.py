"""Results as text: summary sentences and result tables."""
