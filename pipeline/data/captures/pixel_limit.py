"""Pillow's pixel limit is below a phone's 200 megapixels, and is one setting for the whole of the user's program."""

from threading import Lock
from typing import IO

from PIL import Image
from PIL.ImageFile import ImageFile

_lifting = Lock()


def open_unlimited(file: IO[bytes], formats: list[str]) -> ImageFile:
    """Lifts the limit only for a file that meets it, and only while its header is read."""
    try:
        return Image.open(file, formats=formats)
    except Image.DecompressionBombError, Image.DecompressionBombWarning:
        with _lifting:
            limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            try:
                return Image.open(file, formats=formats)
            finally:
                Image.MAX_IMAGE_PIXELS = limit
