"""Recipes, the loop and the export. Only here is torch imported."""
