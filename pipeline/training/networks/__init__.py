"""One module a network. Each takes (N, H, W, 3) uint8 RGB and returns what its `outputs` name, logits first."""
