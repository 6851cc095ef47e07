"""One module a stage of dvc.yaml. Each has `run(workspace, name)` and imports only what it uses."""

STAGES = ("render", "check", "ingest", "labels", "split", "augment", "train", "package", "predict", "evaluate")
