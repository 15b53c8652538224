"""A narrow band of 16-bit samples. test_messages.py has the usual depths."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from camera_support import image_fields
from rt_seg_ros.images.blindness import blindness
from rt_seg_ros.images.files import decode_rgb
from rt_seg_ros.images.messages import Decoder

# Hundredths and tenths of a kelvin, and the raw counts of 14-bit and 16-bit sensors.
BANDS = [(28800, 1000), (27315, 150), (23000, 8000), (2880, 120), (7400, 900), (3000, 400)]
SIZES = [(80, 60), (160, 120), (640, 512)]


def thermal(street, low, width, size=(320, 256), noise=2):
    grey = cv2.resize(cv2.cvtColor(street, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA)
    return np.random.default_rng(0).normal(low + width / 255 * grey, noise).astype(np.uint16), grey


def message(values):
    height, width = values.shape
    layout = {"height": height, "width": width, "step": 2 * width, "is_bigendian": 0}
    return SimpleNamespace(encoding="mono16", data=values.astype("<u2").tobytes(), **layout)


def assert_shows(rgb, grey):
    assert blindness(rgb) is None
    assert np.corrcoef(rgb[..., 1].ravel(), grey.ravel())[0, 1] > 0.9
    assert np.ptp(np.percentile(rgb, (5, 95))) > 20


@pytest.mark.parametrize("band", BANDS)
@pytest.mark.parametrize("size", SIZES)
def test_a_narrow_band_gives_the_same_picture_in_messages_and_files(street, band, size):
    values, grey = thermal(street, *band, size)
    assert_shows(rgb := Decoder()(message(values)), grey)
    assert_shows(Decoder(16)(message(values)), grey)
    for suffix in (".png", ".tif", ".pgm"):
        data = cv2.imencode(suffix, values)[1].tobytes()
        np.testing.assert_array_equal(decode_rgb(data, "file"), rgb)
    data = cv2.imencode(".png", cv2.merge([values] * 3))[1].tobytes()
    assert_shows(decode_rgb(data, "file"), grey)
    compressed = SimpleNamespace(format="mono16; png compressed", data=data)
    assert_shows(Decoder()(compressed), grey)


@pytest.mark.parametrize("value", [0, 45000, 65535])
@pytest.mark.parametrize("fault", [np.s_[::20, ::25], np.s_[:2], np.s_[100:125, 100:125]])
def test_dead_pixels_telemetry_and_a_fire_do_not_widen_the_band(street, fault, value):
    values, _ = thermal(street, 28800, 1000)
    healthy = Decoder()(message(values))
    values[fault] = value
    assert np.median(cv2.absdiff(Decoder()(message(values)), healthy)) < 8


def test_a_rectified_border_and_a_drifting_band_keep_the_picture(street):
    decode = Decoder()
    for low in (7400, 7900, 8600, 7000):
        values, grey = thermal(street, low, 500)
        assert_shows(decode(message(np.pad(values, 20)))[20:-20, 20:-20].copy(), grey)


def test_a_band_that_widens_and_narrows_does_not_flicker(street):
    decode = Decoder()
    means = [decode(message(thermal(street, 28800, x)[0])).mean() for x in (5000, 14000, 5000)]
    assert np.ptp(means) < 3


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("level", [4096, 7400, 29000])
def test_a_covered_lens_stays_covered(size, level):
    rng = np.random.default_rng(0)
    down, across = np.mgrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    for _ in range(20):
        noise, stripes, vignette = (
            rng.choice([0, 1, 4, 15]),
            rng.choice([0, 8]),
            rng.choice([0, 90]),
        )
        values = rng.normal(level + vignette * (down**2 + across**2), noise)
        values += rng.normal(0, stripes, size[0])
        values[::37, ::41] += 300
        assert blindness(Decoder()(message(values.astype(np.uint16))))


def test_fog_and_a_tunnel_above_a_black_level_are_not_stretched(street):
    for rgb in (street // 5 + 170, street // 16 + 16):
        np.testing.assert_array_equal(Decoder(12)(image_fields(rgb, "rgb16", depth=12)), rgb)
