"""`predict` and `watch`: a model's answers for photos and cameras, with no workspace, torch or DVC."""
