"""Making a workspace, and adding batches to it."""
