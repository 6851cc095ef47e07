import numpy as np
import pytest
from PIL import Image

from pipeline.captures import decode
from pipeline.captures.catalog import read_catalog
from pipeline.captures.decode import read_image
from tests.support import SIZE, noise, save, save_turned, write


def difference(file, expected):
    return np.abs(read_image(file)[0].astype(int) - expected).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_every_orientation_comes_out_upright(tmp_path, orientation, suffix):
    file = save_turned(tmp_path / f"a.{suffix}", noise(0), orientation)
    assert difference(file, noise(0)) < 8
    assert read_image(file, at_least=24)[1] == SIZE


@pytest.mark.parametrize("name", ["a.JPG", "a.png", "a.bmp", "a.TIFF", "a.webp", "a.heic", "枣 100% #1,.jpeg"])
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
