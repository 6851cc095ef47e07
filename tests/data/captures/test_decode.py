import io
import sys
import warnings
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from pipeline.data.captures import decode
from pipeline.data.captures.catalog import read_catalog
from pipeline.data.captures.decode import read_image
from tests.support import SIZE, noise, run, save, save_turned, write


def difference(file, expected):
    return np.abs(read_image(file)[0].astype(int) - expected).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_every_orientation_comes_out_upright(tmp_path, orientation, suffix):
    file = save_turned(tmp_path / f"a.{suffix}", noise(0), orientation)
    assert difference(file, noise(0)) < 8
    assert read_image(file, at_least=24)[1] == SIZE


@pytest.mark.parametrize(
    "name", ["a.JPG", "a.png", "a.bmp", "a.TIFF", "a.webp", "a.heic", "a.avif", "a.mpo", "枣 100% #1,.jpeg"]
)
def test_every_kind_of_file_is_found_and_read(tmp_path, name):
    assert difference(save(tmp_path / name, noise(0), quality=95), noise(0)) < 5
    assert [capture.path for capture in read_catalog({"": tmp_path}, tmp_path / ".c").captures] == [name]


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "png"), ("P", "png"), ("RGBA", "png"), ("CMYK", "jpg"), ("LA", "png")]
)
def test_every_mode_becomes_rgb(tmp_path, mode, suffix):
    image = Image.fromarray(noise(0)).convert(mode)
    assert difference(save(tmp_path / f"a.{suffix}", image), np.asarray(image.convert("RGB"))) < 4


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path, suffix):
    grey = noise(0)[..., 0]
    assert difference(save(tmp_path / f"a.{suffix}", grey.astype(np.uint16) * 257), grey[..., None]) == 0


def test_broken_files_are_set_aside_by_name_and_litter_is_not_seen(tmp_path):
    good = save(tmp_path / "good.jpg", noise(0, (400, 300))).read_bytes()
    for name, content in {"cut.jpg": good[: len(good) // 2], "empty.png": b"", "text.jpg": b"hello"}.items():
        write(tmp_path / name, content)
    for name in (".DS_Store", "Thumbs.db", "__MACOSX/good.jpg", "._good.jpg"):
        write(tmp_path / name, b"litter")
    catalog = read_catalog({"": tmp_path}, tmp_path / ".c")
    assert [capture.path for capture in catalog.captures] == ["good.jpg"]
    assert sorted(catalog.unreadable) == ["cut.jpg", "empty.png", "text.jpg"]


def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    file = save(tmp_path / "huge.png", Image.new("1", (15_000, 15_000)))
    with pytest.raises(decode.UnreadableError, match="limit of 210,000,000 pixels"):
        read_image(file)


def test_other_peoples_turned_photos_all_show_one_scene(shared):
    first, *others = (decode.read_resized(file, 64).astype(int) for file in (shared / "formats/exif").glob("*.jpg"))
    assert len(others) == 3 and all(np.abs(first - other).mean() < 4 for other in others)


def jpeg(pixels, **options):
    Image.fromarray(pixels).save(content := io.BytesIO(), "JPEG", **options)
    return content.getvalue()


def by_pillow(content, size=None):
    image = Image.open(io.BytesIO(content))
    image.draft("RGB", size)
    return np.asarray(image.convert("RGB"))


HEALTHY = jpeg(noise(0, (400, 300)), quality=90)
MIDDLE = len(HEALTHY) // 2


@pytest.mark.parametrize(
    "content",
    [
        HEALTHY[:MIDDLE] + HEALTHY[MIDDLE + 500 :],
        HEALTHY[:MIDDLE] + bytes(500) + HEALTHY[MIDDLE + 500 :],
        HEALTHY[:MIDDLE] + HEALTHY[MIDDLE - 500 :],
        HEALTHY[:MIDDLE] + b"\xff\xd9",
        HEALTHY[:20] + b"gap" + HEALTHY[20:MIDDLE] + HEALTHY[MIDDLE + 500 :],
    ],
    ids=["lost", "zeroed", "repeated", "closed early", "lost after a gap in the header"],
)
@pytest.mark.parametrize("at_least", [None, 50])
def test_a_jpeg_damaged_in_the_middle_is_unreadable(content, at_least):
    with pytest.raises(decode.UnreadableError, match="corrupt"):
        read_image(content, at_least)


@pytest.mark.parametrize("at_least", [None, 320, 160, 80])
def test_jpegs_that_were_published_damaged_are_unreadable_at_any_size(shared, at_least):
    files = list((shared / "formats/damaged-jpeg").glob("*.jpg"))
    assert len(files) == 5
    for file in files:
        with pytest.raises(decode.UnreadableError, match="corrupt"):
            read_image(file, at_least)


def test_a_tiny_jpeg_that_declares_a_huge_size_is_refused_undecoded():
    small = jpeg(noise(0, (16, 16)))
    at = small.index(b"\xff\xc0") + 5
    with warnings.catch_warnings(action="ignore"), pytest.raises(decode.UnreadableError, match="too few bytes"):
        read_image(small[:at] + (14_000).to_bytes(2) * 2 + small[at + 4 :])


@pytest.mark.parametrize(
    "content",
    [
        HEALTHY + b"a phone's own trailer",
        HEALTHY[:-2] + bytes(300) + HEALTHY[-2:],
        HEALTHY[:-2] + b"a few stray bytes" + HEALTHY[-2:],
        HEALTHY[:20] + b"gap" + HEALTHY[20:],
        *(jpeg(noise(0, (400, 300)), subsampling=kind) for kind in range(3)),
        jpeg(noise(0, (400, 300)), progressive=True),
        jpeg(noise(0, (400, 300)), restart_marker_rows=1, quality=5),
        jpeg(noise(0, (400, 300))[..., 0]),
    ],
    ids=range(10),
)
def test_a_sound_jpeg_gives_the_pixels_that_pillow_gives(content):
    assert np.array_equal(read_image(content)[0], by_pillow(content))
    for side in (200, 100, 48):
        assert np.array_equal(read_image(content, side)[0], by_pillow(content, (side, side * 3 // 4)))


def test_a_belts_edge_and_a_cameras_impossible_colours_are_no_damage(tmp_path):
    frame = np.full((240, 320, 3), 128, np.uint8)
    frame[64:, :, 0], frame[100:160, 100:200] = 40, (250, 20, 150)
    file = save(tmp_path / "a.jpg", Image.frombytes("YCbCr", (320, 240), frame.tobytes()))
    assert np.array_equal(read_image(file)[0], by_pillow(file.read_bytes()))


def test_importing_the_predictor_leaves_pillows_limit_and_warnings_alone():
    script = """
import warnings
from PIL import Image
limit = Image.MAX_IMAGE_PIXELS
import pipeline.inference.predictor
assert Image.MAX_IMAGE_PIXELS == limit and "PIL" not in repr(warnings.filters)
"""
    run(Path(__file__).parents[3], sys.executable, "-c", script)


def test_a_photo_over_pillows_limit_is_read_and_the_limit_stays(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert read_image(HEALTHY)[1] == (400, 300) and Image.MAX_IMAGE_PIXELS == 1000


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("channels", [slice(1), slice(3)], ids=["grey", "colour"])
def test_fewer_bits_in_a_16_bit_file_are_as_bright_as_the_scene(tmp_path, suffix, bits, channels):
    scene = noise(0)[..., channels]
    cv2.imwrite(tmp_path / f"a.{suffix}", (scene[..., ::-1] / 255 * (2**bits - 1)).round().astype(np.uint16))
    assert difference(tmp_path / f"a.{suffix}", scene) == 0


def test_a_dark_frame_stays_dark(tmp_path):
    dark = np.full((8, 8), 40, np.uint16)
    assert read_image(save(tmp_path / "a.png", dark))[0].max() == 10
    assert read_image(save(tmp_path / "a.tif", dark * 20, tiffinfo={281: 4095}))[0].max() == 50


@pytest.mark.parametrize("top", [1, 255, 4095, 65535])
def test_a_float_tiff_is_as_bright_as_the_scene(tmp_path, top):
    grey = noise(0)[..., :1]
    assert difference(save(tmp_path / "a.tif", (grey[..., 0] / 255 * top).astype(np.float32)), grey) == 0
