import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from rt_seg_ros.images.files import decode_rgb, exif_orientation, upright


def saved(pixels, kind, orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(file, kind, exif=exif, **{"quality": 98} if kind != "TIFF" else {})
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_and_its_label_are_turned_as_a_viewer_turns_them(street, kind, orientation):
    stored = cv2.resize(street, (160, 90), interpolation=cv2.INTER_AREA)
    shown = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(stored, "PNG", orientation))))
    data = saved(stored, kind, orientation)
    assert exif_orientation(data) == orientation
    assert cv2.absdiff(decode_rgb(data, "photo"), np.array(shown)).mean() < 4
    np.testing.assert_array_equal(upright(stored[..., 0], orientation), np.array(shown)[..., 0])


def test_a_photo_with_senseless_exif_is_shown_as_stored(street):
    whole = saved(street, "JPEG", 6)
    for data in (
        saved(street, "JPEG", 0),
        saved(street, "JPEG", 9),
        whole.replace(b"MM\0*", b"oops"),
    ):
        assert (exif_orientation(data), decode_rgb(data, "photo").shape) == (1, street.shape)
