from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from rt_seg_ros.errors import InputError
from rt_seg_ros.images.messages import decode_compressed, decode_image

CHANNELS = {
    "rgb8": [0, 1, 2],
    "bgr8": [2, 1, 0],
    "rgba8": [0, 1, 2, 3],
    "bgra8": [2, 1, 0, 3],
    "mono8": [0],
}


@pytest.mark.parametrize("encoding", CHANNELS)
def test_every_encoding_size_and_padding_gives_the_picture(encoding):
    rng = np.random.default_rng(0)
    for _ in range(100):
        height, width, padding = rng.integers([1, 1, 0], [20, 20, 8])
        rgba = rng.integers(0, 256, (height, width, 4), np.uint8)
        rows = np.pad(rgba[..., CHANNELS[encoding]].reshape(height, -1), ((0, 0), (0, padding)))
        message = SimpleNamespace(
            encoding=encoding, width=width, height=height, step=rows.shape[1], data=rows.tobytes()
        )
        expected = rgba[..., [0, 0, 0] if encoding == "mono8" else [0, 1, 2]]
        np.testing.assert_array_equal(decode_image(message), expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "32FC1"}, "'32FC1'; set the camera to one of rgb8"),
        ({"data": bytes(23)}, "cannot have 23 bytes"),
        ({"data": bytes(32)}, "cannot have 32 bytes"),
        ({"step": 6, "data": bytes(12)}, "with step 6"),
        ({"height": 0, "data": b""}, "4x0"),
    ],
)
def test_inconsistent_images_are_refused(change, cause):
    fields = {"encoding": "rgb8", "width": 4, "height": 2, "step": 12, "data": bytes(24)}
    with pytest.raises(InputError, match=cause):
        decode_image(SimpleNamespace(**fields | change))


@pytest.mark.parametrize("spelling", ["png", "", "rgb8; png compressed bgr8"])
def test_compressed_payloads_are_bgr_whatever_the_prefix(street, spelling):
    data = cv2.imencode(".png", street[..., ::-1])[1].tobytes()
    decoded = decode_compressed(SimpleNamespace(format=spelling, data=data))
    np.testing.assert_array_equal(decoded, street)


@pytest.mark.parametrize(
    ("spelling", "length"),
    [("16UC1; compressedDepth png", None), ("bayer_rggb8; jpeg compressed ", None), ("png", 99)],
)
def test_depth_mosaics_and_cut_off_payloads_are_refused(street, spelling, length):
    data = cv2.imencode(".png", street[..., 0])[1].tobytes()[:length]
    with pytest.raises(InputError):
        decode_compressed(SimpleNamespace(format=spelling, data=data))
