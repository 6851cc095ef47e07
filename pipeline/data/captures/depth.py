"""Frames of more than 8 bits. Industrial cameras put 10, 12 or 14 in a 16-bit file, and seldom say so."""

import cv2
import numpy as np
from PIL import ExifTags, Image

FULL_SCALES = (1023, 4095, 16383, 65535)
MOST_OVERSHOOT = 2  # filtering leaves floats a little above 1, or above 255


def to_bytes(values: np.ndarray, stated_top: int) -> np.ndarray:
    """uint8, on the smallest usual scale that holds the values. Stretching to the brightest would hide a dark frame."""
    is_float = values.dtype.kind == "f"
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    top = float(values.max())
    if is_float and top <= MOST_OVERSHOOT * 255:
        scale: float = 1 if top <= MOST_OVERSHOOT else 255
    else:
        scale = next((full for full in FULL_SCALES if max(top, stated_top) <= full), top)
    return np.asarray(np.clip(values * (255 / scale), 0, 255).round(), np.uint8)


def stated_top(image: Image.Image) -> int:
    """The highest value that a TIFF says its camera can give, or 0."""
    tags = getattr(image, "tag_v2", {})
    return int(np.max(tags.get(ExifTags.Base.MaxSampleValue, 0)))


def is_deep_colour(image: Image.Image) -> bool:
    """Ask before the image is loaded."""
    return image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))


def read_deep_colour(content: bytes, page: int = 0) -> np.ndarray:
    """(H, W, 3) uint16 RGB, upright."""
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR
    is_read, pages = cv2.imdecodemulti(np.frombuffer(content, np.uint8), flags, range=(page, page + 1))
    if not is_read:
        raise ValueError("its 16-bit colours cannot be read")
    return cv2.cvtColor(pages[0], cv2.COLOR_BGR2RGB)
