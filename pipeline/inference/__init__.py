"""Running the model that ships. Nothing here needs torch, DVC or a workspace."""
