"""Label Studio: running it, sending work to it, and bringing the labels back."""
