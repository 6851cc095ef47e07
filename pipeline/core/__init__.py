"""Records and geometry, validated params, the workspace's paths and its stored formats."""
