"""Tree drawings and charts."""
