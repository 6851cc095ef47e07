"""One module a network. Each takes (N, H, W, 3) uint8 RGB and returns its logits first."""
