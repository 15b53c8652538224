"""The real node on the GPU engine: on a card, or else simulated, with interpreted kernels."""

import sys
from importlib.util import find_spec
from itertools import islice

import cv2

from cuda_stand_in import HAS_CARD
from cuda_support import assert_like_reference, dashcam
from ros_support import RELIABLE, Image, encoded_frame, node_command, pixels, running
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Segmentation
from support import ROOT

CAMERA, INPUT = Size(160, 90), Size(112, 64)


def test_dashcam_frames_get_the_references_mask_and_then_confidence(peer, weights, tmp_path):
    frames = [cv2.resize(each.rgb, CAMERA) for each in islice(dashcam(), 0, 90, 30)]
    start = [sys.executable, "-m" if HAS_CARD else ROOT / "test/cuda_stand_in"]
    _, *arguments = node_command("device:=cuda", f"input_size:={INPUT}", "inference_timeout:=120.0")
    camera = peer.node.create_publisher(Image, "/camera/image_raw", RELIABLE)
    inboxes = [peer.listen("/segmentation/mask")]
    with running([*start, "rt_seg_ros.ros.segmentation.main", *arguments], tmp_path) as node:
        for rgb, encoding in zip(frames, ["bgr8", "rgb8", "bgra8"], strict=True):
            mask, *confidence = map(
                pixels, peer.ask(camera, encoded_frame(rgb, encoding), *inboxes)
            )
            result = Segmentation(mask, confidence[0].view if confidence else None)
            assert_like_reference(result, weights, rgb, INPUT, "fp16")
            inboxes[1:] = inboxes[1:] or [peer.listen("/segmentation/confidence")]
    assert f"(cuda:0){'' if find_spec('triton') else ' without triton'}, fp16" in node.log
    assert "Not using" not in node.log
