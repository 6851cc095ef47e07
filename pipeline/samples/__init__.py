"""Rendered stand-ins for real photos, so that a fresh clone has something to run on."""
