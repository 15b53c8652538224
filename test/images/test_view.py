from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from camera_support import ENCODINGS, image_fields
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.jpeg import encode_jpeg
from rt_seg_ros.images.messages import Decoder
from rt_seg_ros.images.view import View, rows_kept

ALL = [*ENCODINGS, "jpeg"]


def unpacked(rgb, encoding, **options):
    if encoding == "jpeg":
        return Decoder().unpack(SimpleNamespace(format="jpeg", data=encode_jpeg(rgb, quality=95)))
    return Decoder(16).unpack(image_fields(rgb, encoding, **options))


@pytest.mark.parametrize("encoding", ALL)
def test_shrinking_first_shows_what_converting_first_would(encoding):
    rng = np.random.default_rng(0)
    for _ in range(12):
        size, least = rng.integers(200, 300, 2), Size(*rng.integers(20, 110, 2).tolist())
        rgb = cv2.resize(rng.integers(0, 256, (5, 5, 3), np.uint8), size)
        frame, crop = unpacked(rgb, encoding, padding=rng.integers(4)), rng.choice([0, 0.23])
        shown = View(lambda _, least=least: least, crop).of(frame)
        rows = rows_kept(len(rgb), crop)
        assert (shown.samples.size, shown.height) == ((size[0], rows), len(rgb))
        seen, expected = (cv2.resize(x, least) for x in (shown.samples.rgb(), frame.rgb()[:rows]))
        is_lossy = encoding.startswith(("bayer", "yu", "uy", "nv"))
        # A JPEG's reduced sides are rounded, which moves its far edge by up to half an input pixel.
        assert cv2.absdiff(seen, expected).mean() <= (4 if encoding == "jpeg" else 2 * is_lossy)


@pytest.mark.parametrize("encoding", ["bgr8", "mono8", "bayer_grbg8", "uyvy", "nv21", "jpeg"])
def test_a_large_frame_is_never_converted_in_full(street, encoding):
    shown = View(lambda _: Size(160, 90)).of(unpacked(street, encoding))
    assert shown.samples.samples.shape == (90, 160, 3)


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "mono8", "bayer_rggb8", "yuyv", "jpeg"])
@pytest.mark.parametrize("least", [Size(32, 32), Size(320, 180), Size(1280, 720)])
def test_blindness_depends_on_neither_the_encoding_nor_the_input_size(street, encoding, least):
    view, large = View(lambda _: least, 0.25), cv2.resize(street, (1280, 720))
    assert view.of(unpacked(large // 5, encoding)).blindness is None
    large[:540] = np.random.default_rng(0).integers(10, 30, (540, 1280, 3))
    shown = view.of(unpacked(large, encoding))
    assert "black" in shown.blindness
    np.testing.assert_array_equal(shown.whole(None), np.full((720, 1280), 255))


def test_a_jpeg_with_a_hole_is_refused_at_any_size(street):
    whole = encode_jpeg(street, quality=90)
    frame = Decoder().unpack(SimpleNamespace(format="jpeg", data=whole[:5000] + whole[-999:]))
    for least in (Size(64, 36), Size(640, 360)):
        with pytest.raises(InputError, match="no whole JPEG"):
            View(lambda _, least=least: least).of(frame)
