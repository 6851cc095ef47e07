"""What we are timed and scored beside, each written as its own libraries recommend."""
