"""Decodes a JPEG, and tells when it is damaged. Pillow and OpenCV make up what they cannot read.

A JPEG has no checksum, and each block's place and colour follow from the block before. So damage moves or tints all
that comes after it. It shows in data that ends early or is left over, or else only in a seam across the picture.
"""

import io
import re

import cv2
import numpy as np
import simplejpeg
from PIL.JpegImagePlugin import JpegImageFile

from pipeline.core.records import Size
from pipeline.data.captures.pixel_limit import open_unlimited

BLOCK = 8  # pixels
MARKER = re.compile(rb"\xff[\xc0-\xfe]")
START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
LOST_DATA = re.compile(r"end of data segment|bad (Huffman|arithmetic) code|instead of RST|Inconsistent progression")
LEFT_OVER = re.compile(r"(\d+) extraneous bytes")
MOST_STRAY_BYTES = 16  # some cameras leave a few in every frame
COLUMNS_SAMPLED = 64
LEAST_SHARE = 0.5  # of the columns, that a seam shows in
FAINT, PLAIN = 3, 16  # grey levels across a seam
LEAST_JOG = 2  # sampled columns on each side of the place where a seam changes rows
MOST_OUT_OF_GAMUT = 12  # grey levels
YCC_TO_RGB = np.array([[1, 1, 1], [0, -0.344, 1.772], [1.402, -0.714, 0]], np.float32)


def decode(image: JpegImageFile, content: bytes, stored: Size) -> np.ndarray | None:
    """(H, W, 3) RGB at the size that `image` is drafted to, or None to leave a sound but unusual file to Pillow."""
    if 8 * len(content) < stored[0] * stored[1] / BLOCK**2:  # every block takes a bit at least
        raise ValueError(f"too few bytes for {stored[0]}x{stored[1]} pixels")
    content, (width, height) = _without_gaps(content), image.size
    try:
        pixels = simplejpeg.decode_jpeg(content, min_width=width, min_height=height)
    except ValueError as error:
        if LOST_DATA.search(str(error)):
            raise
        if not (left_over := LEFT_OVER.search(str(error))):
            return None
        if not _is_harmless(int(left_over[1]), content, _row_height(image)):
            raise
        pixels = simplejpeg.decode_jpeg(content, min_width=width, min_height=height, strict=False)
    if image.mode == "CMYK" or pixels.shape[1::-1] != image.size:
        return None
    # A belt's edge makes a seam too, and a camera's own colours may leave the gamut. The cheapest test comes first.
    if (
        _has_seam(pixels, max(1, round(_row_height(image) * height / stored[1])), PLAIN)
        and _has_impossible_colours(content)
        and _has_seam(simplejpeg.decode_jpeg(content, strict=False), _row_height(image), PLAIN, LEAST_JOG)
    ):
        raise ValueError("the lower part of the picture is tinted")
    return np.asarray(pixels)


def _row_height(image: JpegImageFile) -> int:
    return BLOCK * max(down for _, _, down, _ in image.layer)


def _without_gaps(content: bytes) -> bytes:
    """The decoder stops at its first complaint, so stray bytes in the header would hide damage after them."""
    segments, at = [content[:2]], 2
    while (marker := MARKER.search(content, at)) and marker[0] != START_OF_SCAN:
        at = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
        segments.append(content[marker.start() : at])
    return b"".join([*segments, memoryview(content)[marker.start() :]]) if marker else content


def _is_harmless(left_over: int, content: bytes, row_height: int) -> bool:
    if left_over > MOST_STRAY_BYTES:  # then only padding is
        return any(len(set(part[-left_over:])) == 1 for part in content.split(END_OF_IMAGE)[:-1])
    return not _has_seam(simplejpeg.decode_jpeg(content, strict=False), row_height, FAINT, LEAST_JOG)


def _has_seam(pixels: np.ndarray, row_height: int, least_step: int, least_jog: int = 0) -> bool:
    """One step in colour right across: above a row of blocks from some column on, and below that row up to there."""
    rows = len(pixels[row_height::row_height])
    if rows < 2:
        return False
    upper, lower = (
        cv2.resize(pixels[first::row_height][:rows], (COLUMNS_SAMPLED, rows), interpolation=cv2.INTER_NEAREST)
        for first in (row_height - 1, row_height)
    )
    steps = cv2.subtract(lower, upper, dtype=cv2.CV_32F)
    both = steps[:-1] + steps[1:]
    agreement = cv2.reduce(np.clip(both, -least_step, least_step), 1, cv2.REDUCE_AVG)
    for row in np.unique(np.nonzero(np.abs(agreement) >= LEAST_SHARE * least_step)[0]):
        step = np.sort(both[row], axis=0)[COLUMNS_SAMPLED // 2]
        is_above = (steps[row] - steps[row + 1]) @ step / max(step @ step, 1)  # from -1, below, to 1
        so_far = np.clip(is_above, -1, 1).cumsum()
        below = max(0, -so_far.min())
        above = so_far[-1] + below
        if below + above >= LEAST_SHARE * COLUMNS_SAMPLED and min(below, above) >= least_jog:
            return True
    return False


def _has_impossible_colours(content: bytes) -> bool:
    """Whether the mean colour of some blocks is one that no RGB picture has."""
    image = open_unlimited(io.BytesIO(content), ["JPEG"])
    assert isinstance(image, JpegImageFile)
    if image.mode != "RGB" or image.info.get("adobe_transform") == 0:
        return False
    image.draft("YCbCr", (1, 1))
    colours = (np.asarray(image.reduce(2), np.float32) - np.array([0, 128, 128], np.float32)) @ YCC_TO_RGB
    rounding = max(table[0] for table in image.quantization.values()) / BLOCK
    return bool(max(colours.max() - 255, -colours.min()) > MOST_OUT_OF_GAMUT + 2 * rounding)
