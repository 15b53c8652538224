import io

import cv2
import numpy as np
import pytest
from PIL import Image

from rt_seg_ros.images import jpeg
from rt_seg_ros.images.files import decode_rgb
from rt_seg_ros.images.jpeg import decode_jpeg

KINDS = {
    "plain": [],
    "restarts": [cv2.IMWRITE_JPEG_RST_INTERVAL, 4],
    "progressive": [cv2.IMWRITE_JPEG_PROGRESSIVE, 1],
}


def encoded(rgb, kind="plain"):
    return cv2.imencode(".jpg", rgb[::2, ::2, ::-1], KINDS[kind])[1].tobytes()


def with_odd_header(data):
    """Spare bytes between two segments, of which libjpeg warns before it sees any hole."""
    return data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)


@pytest.fixture(params=["simplejpeg", "opencv"])
def library(request, monkeypatch):
    if request.param == "opencv":
        monkeypatch.setattr(jpeg, "_simplejpeg", lambda: None)


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("kind", KINDS)
def test_what_healthy_cameras_send_gives_the_picture(street, kind):
    grey_corner = street.copy()
    grey_corner[-80:, -80:] = 128
    for whole in (encoded(street, kind), encoded(grey_corner, kind)):
        expected = cv2.imdecode(np.frombuffer(whole, np.uint8), cv2.IMREAD_COLOR)[..., ::-1]
        spare = [whole[:-2] + extra + whole[-2:] for extra in (b"\1\2\3", b"x" * 20, bytes(4000))]
        for data in (
            whole,
            *spare,
            whole + bytes(999),
            whole + whole[:999],
            with_odd_header(whole),
        ):
            np.testing.assert_allclose(decode_jpeg(data).astype(int), expected, atol=2)
            quarter = cv2.resize(expected, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
            assert cv2.absdiff(decode_jpeg(data, 4), quarter).mean() < 2


@pytest.mark.parametrize("kind", ["plain", "restarts"])  # a progressive one may lose whole scans
@pytest.mark.parametrize("filled", [False, True])
def test_lost_packets_are_never_made_up(street, kind, filled):
    rng, whole = np.random.default_rng(0), encoded(street, kind)
    for _ in range(100):
        length = rng.integers(1024, 4000)  # from one USB packet on
        start = rng.integers(700, len(whole) - length - 2)
        holed = whole[:start] + bytes(length * filled) + whole[start + length :]
        assert [decode_jpeg(holed, divisor) for divisor in (1, 2, 4, 8)] == [None] * 4
    assert decode_jpeg(whole[:5000] + bytes(200_000) + whole[-2:]) is None


@pytest.mark.usefixtures("library")
@pytest.mark.parametrize("kind", ["plain", "restarts"])
def test_a_harmless_warning_hides_no_hole(street, kind):
    whole = with_odd_header(encoded(street, kind))
    for start in range(1000, 9000, 200):
        holed = whole[:start] + whole[start + 3000 :]
        assert [decode_jpeg(holed, divisor) for divisor in (1, 2, 4, 8)] == [None] * 4


@pytest.mark.parametrize("size", [(640, 360), (333, 201), (17, 32), (5, 3)])
@pytest.mark.parametrize("rows", [16, 48])
def test_strips_make_the_jpeg_of_the_whole_picture(street, size, rows):
    rgb = cv2.resize(street, size)
    joined = jpeg.encode_strips(np.split(rgb, range(rows, len(rgb), rows)), quality=80)
    expected = decode_jpeg(jpeg.encode_jpeg(rgb, quality=80))
    np.testing.assert_array_equal(decode_jpeg(joined), expected)
    np.testing.assert_allclose(np.array(Image.open(io.BytesIO(joined)), int), expected, atol=2)


@pytest.mark.parametrize(("mode", "turns"), [("RGB", 0), ("RGB", 1), ("L", 0), ("CMYK", 0)])
def test_a_photo_is_upright_in_any_colour_mode(street, mode, turns):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6 if turns else 1
    photo = Image.fromarray(np.rot90(street, turns)).convert(mode)
    photo.save(file, "JPEG", quality=95, exif=exif)
    expected = np.rot90(np.array(photo.convert("RGB")), -turns)
    assert cv2.absdiff(decode_rgb(file.getvalue(), "photo"), expected.copy()).mean() < 3
