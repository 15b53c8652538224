"""A video gives the frames that a player shows."""

from fractions import Fraction

import av
import numpy as np
import pytest

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.sources.opening import open_footage
from video_support import picture

STORED = picture(0)
ORANGE = np.array([0.8, 0.3, 0.2])


def first_frame(path, frame, codec="ffv1", prepare=lambda stream: None):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10)
        stream.width, stream.height, stream.pix_fmt = frame.width, frame.height, frame.format.name
        for tag in ("colorspace", "color_range", "color_trc", "color_primaries"):
            setattr(stream.codec_context, tag, getattr(frame, tag))
        prepare(stream)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return next(iter(open_footage(path))).rgb


def shown(tmp_path, prepare):
    return first_frame(tmp_path / "a.mov", av.VideoFrame.from_ndarray(STORED), "png", prepare)


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_every_display_matrix_is_applied(quarters, mirrored, tmp_path):
    rgb = shown(tmp_path, lambda each: each.set_display_rotation(90 * quarters, hflip=mirrored))
    np.testing.assert_array_equal(rgb, np.rot90(STORED, quarters)[:, :: -1 if mirrored else 1])


def test_an_odd_angle_turns_the_picture_within_its_frame(tmp_path):
    rgb = shown(tmp_path, lambda each: each.set_display_rotation(89))
    assert rgb.shape == STORED.shape
    assert np.abs(rgb[16:48, 32:64] - np.rot90(STORED[16:48, 32:64]).astype(int)).mean() < 6


def test_pixels_are_made_square_before_the_turn(tmp_path):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)

    assert shown(tmp_path, prepare).shape == (128, 64, 3)


def flat(levels, bits, **tags):
    frame = av.VideoFrame(32, 32, "yuv420p" if bits == 8 else f"yuv420p{bits}le")
    for plane, level in zip(frame.planes, levels, strict=True):
        np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16)[:] = round(
            level * 2 ** (bits - 8)
        )
    for tag, value in tags.items():
        setattr(frame, tag, value)
    return frame


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize("matrix", [1, 5, 8, 9, 10])
def test_every_colour_matrix_range_and_depth_gives_the_same_colour(matrix, is_full, bits, tmp_path):
    red, blue = {1: (0.2126, 0.0722), 5: (0.299, 0.114), 8: (0.25, 0.25)}.get(
        matrix, (0.2627, 0.0593)
    )
    luma = ORANGE @ (red, 1 - red - blue, blue)
    chroma = (ORANGE[[2, 0]] - luma) / (2 - 2 * blue, 2 - 2 * red) * (255 if is_full else 224)
    if matrix == 8:
        chroma = (
            np.array([[-0.25, 0.5, -0.25], [0.5, 0, -0.5]]) @ ORANGE * (255 if is_full else 219)
        )
    levels = 255 * luma if is_full else 16 + 219 * luma, *(128 + chroma)
    frame = flat(levels, bits, colorspace=matrix, color_range=1 + is_full)
    np.testing.assert_allclose(first_frame(tmp_path / "a.mkv", frame)[9, 9], 255 * ORANGE, atol=3.5)


@pytest.mark.parametrize(("transfer", "grey", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_videos_reference_levels_are_a_mid_grey_and_a_white(transfer, grey, white, tmp_path):
    """The levels are those of ITU-R BT.2408, for PQ and HLG."""
    for level, expected in ((grey, 109), (white, 237)):
        frame = flat((16 + 219 * level, 128, 128), 10, colorspace=9, color_trc=transfer)
        np.testing.assert_allclose(first_frame(tmp_path / "a.mkv", frame), expected, atol=3)


def test_colours_that_cannot_be_shown_are_named(tmp_path):
    with pytest.raises(InputError, match="matrix 14"):
        first_frame(tmp_path / "a.mkv", flat((128, 128, 128), 10, colorspace=14))


@pytest.mark.parametrize("shift", [4, 8])
def test_16_bit_video_has_its_depth_detected(shift, tmp_path):
    frame = av.VideoFrame.from_ndarray(STORED[..., 0].astype(np.uint16) << shift, "gray16le")
    np.testing.assert_array_equal(first_frame(tmp_path / "a.mkv", frame)[..., 1], STORED[..., 0])


def test_tracks_are_chosen_as_a_bags_cameras_are_and_a_thumbnail_is_none(tmp_path):
    path = tmp_path / "a.mov"
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("png", 10, width=96, height=64) for _ in range(3)]
        for stream in streams:
            stream.pix_fmt = "rgb24"
        for number, (stream, count) in enumerate(zip(streams, (1, 2, 3), strict=True)):
            for _ in range(count):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number))))
            container.mux(stream.encode(None))
    with pytest.raises(InputError, match=r"several cameras.*are: 1 \(96x64\), 2 \(96x64\)$"):
        open_footage(path)
    with pytest.raises(InputError, match="no track /front"):
        open_footage(path, camera_topic="/front")
    footage = open_footage(path, camera_topic="2")
    np.testing.assert_array_equal([frame.rgb for frame in footage], [picture(2)] * 3)
    footage.check_all_was_read()
