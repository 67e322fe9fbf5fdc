"""Learners, which turn a task into a fitted model."""
