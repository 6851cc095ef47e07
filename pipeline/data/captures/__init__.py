"""Photos: finding them, decoding them, and knowing which are copies."""
