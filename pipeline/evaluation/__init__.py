"""Scores, their intervals, and the names of what went wrong."""
