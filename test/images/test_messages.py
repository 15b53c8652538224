from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from camera_support import ENCODINGS, image_fields, samples
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.images.messages import Decoder


def gradient(rng, height, width):
    """Smooth enough that shared chroma and mosaics lose little, with three unlike channels."""
    y, x = np.mgrid[
        :height,
        :width,
    ][..., None]
    return (rng.permutation([30, 110, 190]) + y + x).astype(np.uint8)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_size_padding_and_byte_order_gives_the_picture(encoding):
    rng = np.random.default_rng(0)
    for _ in range(60):
        rgb = gradient(rng, *rng.integers(4, 24, 2))
        options = {"padding": rng.integers(6), "big_endian": rng.random() < 0.5}
        decoded = Decoder()(
            image_fields(rgb, encoding, depth=int(rng.choice([10, 12, 16])), **options)
        )
        expected = rgb[..., [1, 1, 1]] if encoding.startswith(("mono", "8UC1")) else rgb
        if "mono16" in encoding and expected.max() < 64:
            continue  # a first frame this dark cannot tell its depth
        lossy = encoding.startswith(("bayer", "yu", "uy", "nv"))
        np.testing.assert_allclose(decoded.astype(int), expected, atol=3 * lossy)


@pytest.mark.parametrize(("encoding", "step", "rows"), [("yuyv", 14, 5), ("nv12", 7, 7.5)])
def test_odd_yuv_with_its_last_pair_cut_short(encoding, step, rows):
    rgb = gradient(np.random.default_rng(0), 5, 7)
    message = image_fields(rgb, encoding)
    whole = np.frombuffer(message.data, np.uint8).reshape(-1, message.step)
    message.step, message.data = step, whole[:, :step].tobytes()[: int(step * rows)]
    np.testing.assert_allclose(Decoder()(message).astype(int), rgb, atol=3)


@pytest.mark.parametrize("depth", [10, 12])
def test_a_tunnel_stays_dark(street, depth):
    decode, tunnel = Decoder(), street // 16
    for rgb in (street, tunnel, street):
        np.testing.assert_array_equal(decode(image_fields(rgb, "rgba16", depth=depth)), rgb)
    np.testing.assert_array_equal(
        Decoder(depth)(image_fields(tunnel, "rgb16", depth=depth)), tunnel
    )


def compressed(spelling, pixels, suffix=".png"):
    return SimpleNamespace(format=spelling, data=cv2.imencode(suffix, pixels)[1].tobytes())


@pytest.mark.parametrize(
    ("spelling", "payload"),
    [
        ("", "bgr8"),
        ("png", "bgra8"),
        ("jpeg", "bgr8"),
        ("jpg", "mono8"),
        ("rgb8; jpeg compressed bgr8", "bgr8"),
        ("bgr8; png compressed rgb8", "rgb8"),
        ("rgb16; png compressed bgr16", "bgr16"),
        ("mono16; png compressed mono16", "mono16"),
        ("bayer_rggb8; jpeg compressed ", "bayer_rggb8"),
        ("bayer_gbrg16; png compressed ", "bayer_gbrg16"),
        ("yuv422_yuy2; jpeg compressed mono8", "mono8"),
    ],
)
def test_every_format_spelling(spelling, payload):
    rgb = gradient(np.random.default_rng(0), 32, 32)
    message = compressed(
        spelling, samples(rgb, payload, 12), ".jpg" if "jp" in spelling else ".png"
    )
    expected = rgb[..., [1, 1, 1]] if "mono" in payload else rgb
    np.testing.assert_allclose(Decoder()(message).astype(int), expected, atol=5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "32FC1"}, "depth image"),
        ({"encoding": "16UC1"}, "depth image"),
        ({"encoding": "RGB"}, "its encoding is 'RGB'"),
        ({"data": bytes(23)}, "cannot have 23 bytes"),
        ({"data": bytes(32)}, "cannot have 32 bytes"),
        ({"step": 6, "data": bytes(12)}, "with step 6"),
        ({"height": 0, "data": b""}, "4x0"),
        ({"width": 8193}, "within 8192"),
    ],
)
def test_faulty_images_are_refused_with_their_cause(change, cause):
    fields = {"encoding": "rgb8", "width": 4, "height": 2, "step": 12, "data": bytes(24)}
    with pytest.raises(InputError, match=cause):
        Decoder()(SimpleNamespace(**fields | change))


def test_depth_and_cut_off_payloads_are_refused(street):
    with pytest.raises(InputError, match="depth image"):
        Decoder()(compressed("16UC1; compressedDepth png", street[..., 0]))
    for suffix in (".jpg", ".png"):
        message = compressed("", street, suffix)
        message.data = message.data[: len(message.data) // 2]
        with pytest.raises(InputError, match="no whole JPEG or PNG"):
            Decoder()(message)


def test_any_fields_give_a_frame_of_the_stated_size_or_an_input_error():
    rng, decoded = np.random.default_rng(0), 0
    for _ in range(20_000):
        width, height, step = rng.integers(0, (6, 6, 24)).tolist()
        length = int(step * height * rng.choice([0, 0.5, 1, 1, 1.5, 2]))
        message = SimpleNamespace(
            encoding=rng.choice(ENCODINGS), width=width, height=height, step=step
        )
        message.is_bigendian, message.data = rng.integers(2), rng.bytes(length)[:length]
        try:
            rgb = Decoder()(message)
        except InputError:
            continue
        assert (rgb.shape, rgb.dtype) == ((height, width, 3), np.uint8)
        decoded += 1
    assert decoded > 1000


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("size", [(20, 24), (21, 23)])
def test_a_given_buffer_gets_the_same_top_rows(encoding, size):
    rgb = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
    message = image_fields(rgb, encoding, padding=3)
    assert Decoder().unpack(message).size.shape == size
    for rows in (size[0], 13):
        out = np.zeros((rows, size[1], 3), np.uint8)
        top = Decoder().unpack(message).top(rows).rgb(out)
        np.testing.assert_array_equal(top, Decoder()(message)[:rows])
        assert top is out or encoding != "bgr8"


@pytest.mark.parametrize("encoding", ["rgb16", "mono16", "bayer_rggb16"])
@pytest.mark.parametrize("fault", [np.s_[9, 9], np.s_[::40, ::50], np.s_[:2], np.s_[:, 7]])
def test_hot_pixels_and_stuck_lines_do_not_darken_a_camera(street, encoding, fault):
    healthy, faulty = (image_fields(street, encoding, depth=12) for _ in range(2))
    values = samples(street, encoding, 12)
    values[fault] = 65535
    faulty.data = values.tobytes()
    decode, expected = Decoder(), Decoder(12)(healthy)
    assert (decode(faulty) == expected).mean() > 0.98
    np.testing.assert_array_equal(decode(healthy), expected)


def test_a_few_street_lamps_show_the_depth(street):
    night = street // 16
    night[100:120, 100:120] = 255
    np.testing.assert_array_equal(Decoder()(image_fields(night, "rgb16", depth=12)), night)


def test_bytes_that_a_driver_appends_are_ignored(street):
    message = image_fields(street, "bgr8")
    message.data += bytes(64)
    np.testing.assert_array_equal(Decoder()(message), street)
