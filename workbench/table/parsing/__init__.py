"""Parsing of text into numbers, dates and categories."""
