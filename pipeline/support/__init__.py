"""Plumbing that knows nothing of produce."""
