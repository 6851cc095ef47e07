"""Captures, their labels, their splits and their offline copies."""
