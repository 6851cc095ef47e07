"""Rendered stand-ins for the four papers, so that a fresh clone has something to run on."""
