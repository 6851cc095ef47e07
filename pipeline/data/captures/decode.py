"""The one place where a capture's bytes become upright pixels, and pixels become a file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile
from pillow_heif import register_heif_opener

from pipeline.core.geometry import fitted
from pipeline.core.records import Size
from pipeline.data.captures import depth, jpeg
from pipeline.data.captures.pixel_limit import open_unlimited
from pipeline.support.errors import UserError

MOST_PIXELS = 210_000_000
MOST_BYTES = 1 << 30
READ_AT_ONCE = 1 << 20  # bytes. After each block, a decoding thread waits its turn for the GIL
FAITHFUL = 95  # JPEG quality
FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "HEIF"]
PREVIEW_OR_ALPHA = 0b101  # in a TIFF page's NewSubfileType
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

register_heif_opener()


class UnreadableError(UserError):
    def __init__(self, source: Path | bytes, reason: str) -> None:
        super().__init__(f"{source if isinstance(source, Path) else 'the image'}: {reason}")
        self.reason = reason


@contextmanager
def opened(source: Path | bytes) -> Iterator[Image.Image]:
    if isinstance(source, Path) and source.stat().st_size > MOST_BYTES:
        raise UnreadableError(source, f"larger than the limit of {MOST_BYTES >> 20} MB")
    with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
        try:
            image = open_unlimited(file, FORMATS)
            if image.width * image.height > MOST_PIXELS:
                raise UnreadableError(source, f"more than the limit of {MOST_PIXELS:,} pixels")
            image.decodermaxblock = READ_AT_ONCE
            yield image
        except UnidentifiedImageError as error:
            raise UnreadableError(source, "not a JPEG, PNG, BMP, TIFF, WebP, AVIF or HEIC image") from error
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError) as error:
            raise UnreadableError(source, f"corrupt or cut short ({error})") from error


def upright(image: Image.Image) -> Image.Image:
    image.load()  # TIFF and HEIC turn themselves as they load, and then drop the tag
    turn = _turn(image)
    return image if turn is None else image.transpose(turn)


def read_image(source: Path | bytes, at_least: int | None = None) -> tuple[np.ndarray, Size]:
    """(H, W, 3) uint8 RGB, and the capture's full size. Given `at_least`, a JPEG may shrink to that long side."""
    with opened(source) as image:
        stored = image.size
        if at_least:
            image.draft("RGB", fitted(stored, at_least))
        drafted = image.size
        pixels = _upright_rgb(image, source, stored)
    shape = (pixels.shape[1], pixels.shape[0])
    if drafted == stored:
        return pixels, shape
    return pixels, stored if shape == drafted else (stored[1], stored[0])


def read_resized(source: Path | bytes, long_side: int) -> np.ndarray:
    pixels, size = read_image(source, long_side)
    return resize(pixels, fitted(size, long_side))


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    """By halves, as a bilinear step misses no pixel up to a factor of two. OpenCV's area filter is far slower."""
    while pixels.shape[1::-1] != size:
        halves = ((side + 1) // 2 for side in pixels.shape[1::-1])
        pixels = cv2.resize(pixels, tuple(map(max, halves, size, strict=False)))
    return pixels


def encode(pixels: np.ndarray, suffix: str, quality: int = FAITHFUL) -> bytes:
    """(H, W) ids or grey, or (H, W, 3 or 4) RGB(A), as the bytes of a ".png" or ".jpg" file."""
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    # What is trained on or kept needs its colour at full resolution: halving it moves coloured edges.
    colour = cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444 if quality >= FAITHFUL else cv2.IMWRITE_JPEG_SAMPLING_FACTOR_420
    settings = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, colour]
    return cv2.imencode(suffix, pixels, settings if suffix == ".jpg" else [])[1].tobytes()


def browser_suffix(file: Path) -> str | None:
    """The right suffix for a file that any browser shows just as we decode it, and None for any other."""
    with opened(file) as image:
        if image.format not in ("JPEG", "PNG") or image.mode not in ("RGB", "L") or image.has_transparency_data:
            return None
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        return (".jpg" if image.format == "JPEG" else ".png") if is_upright else None


def for_browser(file: Path) -> tuple[bytes, str]:
    suffix = browser_suffix(file)
    return (file.read_bytes(), suffix) if suffix else (encode(read_image(file)[0], ".jpg"), ".jpg")


def later_pages(file: Path) -> Iterator[tuple[int, bytes]]:
    """Each page of a TIFF after the first, by its number, as a TIFF of its own with the same values."""
    with opened(file) as image:
        for page in range(1, image.n_frames) if isinstance(image, TiffImageFile) else ():
            image.seek(page)
            if image.getexif().get(ExifTags.Base.NewSubfileType, 0) & PREVIEW_OR_ALPHA:
                continue
            if depth.is_deep_colour(image):
                yield page + 1, encode(depth.read_deep_colour(file.read_bytes(), page), ".tif")
            else:
                upright(image).copy().save(content := io.BytesIO(), "TIFF", compression="tiff_adobe_deflate")
                yield page + 1, content.getvalue()


def check_one_page(file: Path) -> None:
    """One answer must not stand for pages that were never looked at."""
    if file.suffix.lower() in (".tif", ".tiff") and next(later_pages(file), None):
        raise UnreadableError(file, "a TIFF of several pages. Save each as a file of its own")


def pixels_of(image: Image.Image) -> np.ndarray:
    """(H, W, 3) uint8 RGB, upright, from an image that a caller opened."""
    stated_top = depth.stated_top(image)
    return _rgb(upright(image), stated_top)


def read_ids(path: Path) -> np.ndarray:
    """A mask that we wrote ourselves."""
    return np.asarray(cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_UNCHANGED))


def _turn(image: Image.Image) -> Image.Transpose | None:
    return UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))


def _content(source: Path | bytes) -> bytes:
    return source.read_bytes() if isinstance(source, Path) else source


def _upright_rgb(image: Image.Image, source: Path | bytes, stored: Size) -> np.ndarray:
    if isinstance(image, JpegImageFile) and (pixels := jpeg.decode(image, _content(source), stored)) is not None:
        turn = _turn(image)
        return pixels if turn is None else np.asarray(Image.fromarray(pixels).transpose(turn))
    is_deep_colour, stated_top = depth.is_deep_colour(image), depth.stated_top(image)
    pixels = _rgb(upright(image), stated_top)
    if is_deep_colour and pixels.max() <= depth.FULL_SCALES[-2] >> 8:  # Pillow keeps only the high byte
        return depth.to_bytes(depth.read_deep_colour(_content(source)), stated_top)
    return pixels


def _rgb(image: Image.Image, stated_top: int) -> np.ndarray:
    if image.mode.startswith("I") or image.mode == "F":  # Pillow would clip these to white
        return cv2.cvtColor(depth.to_bytes(np.asarray(image), stated_top), cv2.COLOR_GRAY2RGB)
    if image.has_transparency_data:  # what lies under transparent pixels is arbitrary, and no annotator sees it
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
