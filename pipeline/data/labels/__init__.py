"""Labels: reading and writing them, choosing among them, and turning them into objects and masks."""
