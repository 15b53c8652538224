import threading
import weakref

import cv2
import numpy as np
import pytest

from rt_seg_ros import Segmenter
from rt_seg_ros.core.errors import EngineError, InputError, SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import head_logits
from rt_seg_ros.evaluation.as_the_node import masks_as_the_node
from rt_seg_ros.images.view import View
from rt_seg_ros.sources.footage import Frame


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (1242, 375), (4000, 3)])
def test_any_frame_size_gives_a_mask_of_known_ids(segmenter, street, size):
    mask = segmenter(cv2.resize(street, size)).mask
    assert Size.of(mask) == size
    assert set(np.unique(mask)) <= {each.id for each in segmenter.classes}


def test_views_give_the_same_mask_as_copies(segmenter, street):
    view = street[::-1, ::-1, ::-1]
    np.testing.assert_array_equal(segmenter(view).mask, segmenter(view.copy()).mask)


def test_logits_are_the_references_and_the_callers_to_keep(weights, street):
    segmenter = Segmenter(input_size=(128, 64), precision="fp32", device="cpu")
    frame = cv2.resize(street, (128, 64))
    logits = segmenter.logits(frame)
    for _ in range(2):
        segmenter.logits(frame[::-1])
    expected = head_logits(weights, frame, Size(128, 64))[0].permute(1, 2, 0)
    np.testing.assert_allclose(logits, expected, atol=0.01)


def test_stream_is_in_order(segmenter, street):
    frames = [np.roll(street, 50 * n, 1) for n in range(5)]
    streamed = [result.mask for result in segmenter.stream(iter(frames))]
    np.testing.assert_array_equal(streamed, [segmenter(frame).mask for frame in frames])


def test_the_frames_before_a_bad_one_get_their_results(segmenter, street):
    results = segmenter.stream([street, street, None, street])
    assert [Size.of(next(results).mask) for _ in range(2)] == 2 * [Size.of(street)]
    with pytest.raises(InputError, match="the frame is a NoneType"):
        next(results)


def test_closing_frees_the_engine_and_ends_every_lane(street, caplog):
    caplog.set_level("INFO")
    threads = set(threading.enumerate())
    with Segmenter(input_size=(64, 64), engine="pytorch", device="cpu") as segmenter:
        lane, engine = segmenter.open_lane(), weakref.ref(segmenter.engine)
        future = lane.submit(street)
    assert future.result(0).mask.shape == street.shape[:2]
    assert engine() is None
    assert set(threading.enumerate()) <= threads
    assert str(segmenter.engine) == "PyTorch on the CPU, fp32"
    for use in (segmenter, lane.submit, segmenter.open_lane().submit):
        with pytest.raises(EngineError, match="was closed"):
            use(street)


def test_default_input_has_the_scored_pixel_count_in_the_cameras_shape(segmenter):
    scored = np.prod(segmenter.card.scored_size)
    rng = np.random.default_rng(0)
    for width, height in rng.integers(200, 4000, (200, 2)).tolist():
        size = segmenter.input_size_for(Size(width, height))
        assert size.width <= width
        assert size.height <= height
        assert np.prod(size) == pytest.approx(min(scored, width * height), rel=0.08)
        assert size.width / size.height == pytest.approx(width / height, rel=0.08)


def test_one_fixed_side_lets_the_other_follow_the_frame():
    assert Segmenter(input_size=(256, None)).input_size_for(Size(1920, 1080)) == (256, 144)


@pytest.mark.parametrize(
    "frame",
    [
        None,
        np.zeros((9, 9), np.uint8),
        np.zeros((9, 9, 3), np.float32),
        np.zeros((0, 9, 3), np.uint8),
        np.zeros((1, 8193, 3), np.uint8),
    ],
)
def test_what_is_no_frame_is_refused(segmenter, frame):
    with pytest.raises(InputError, match="the frame is"):
        segmenter(frame)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"device": "gpu"}, "device is 'gpu'; valid values: auto, cpu, cuda, cuda:N"),
        ({"precision": "half"}, "precision is 'half'; valid values: auto, fp32, fp16, int8"),
        (
            {"device": "cpu", "precision": "fp16"},
            "on cpu is 'fp16'; valid values: auto, fp32, int8",
        ),
        ({"engine": "trt"}, "engine is 'trt'; valid values: auto, pytorch, openvino"),
        ({"engine": "onnxruntime"}, "runs only ONNX files"),
        ({"engine": "tensorrt", "device": "cpu"}, "engine on cpu is 'tensorrt'"),
        ({"engine": "pytorch", "precision": "int8"}, "valid values: auto, fp32"),
        ({"input_size": (0, 512)}, "32 to 4096"),
        ({"threads": -1}, "or 0 for all"),
        ({"input_size": 512}, "width and height"),
    ],
)
def test_bad_settings_name_the_valid_ones(settings, message):
    with pytest.raises(SettingError, match=message):
        Segmenter(**settings)


@pytest.mark.parametrize("weights", ["bundled", "fast"])
def test_frames_that_share_the_cores_get_the_same_masks(weights, street):
    frames = [Frame(str(n), np.roll(street, 40 * n, 1), n, n) for n in range(6)]
    with Segmenter(weights=weights) as alone, Segmenter(weights=weights, streams=2) as shared:
        masked = list(masks_as_the_node(shared, View(shared.least_size_for), frames, at_once=2))
        assert [each.frame.name for each in masked] == list("012345")
        for frame, mask, _ in masked:
            np.testing.assert_array_equal(mask, alone(frame.rgb).mask)


@pytest.mark.parametrize("streams", [0, -1, 1.5, "2"])
def test_streams_are_counted_from_one(streams):
    with pytest.raises(SettingError, match="streams is"):
        Segmenter(streams=streams)
