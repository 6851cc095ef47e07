"""Packhouse: a dataset and annotation pipeline for cameras that inspect produce."""

import os

__version__ = "0.1.0"

# Several of our libraries report usage or look for updates, and read these on import.
os.environ.update(
    DVC_NO_ANALYTICS="1",
    FIFTYONE_DO_NOT_TRACK="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    NO_ALBUMENTATIONS_UPDATE="1",
)
