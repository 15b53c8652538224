import cv2
import numpy as np
import pytest

from bag_support import CAMERA, recording, stamp
from ros_support import RELIABLE, encoded_frame, jpeg_frame, node_command, pixels, running
from rt_seg_ros import Segmenter
from rt_seg_ros.cli.main import main
from rt_seg_ros.images.files import read_mask
from rt_seg_ros.images.jpeg import decode_jpeg
from rt_seg_ros.images.messages import Decoder
from rt_seg_ros.images.overlays import overlay

ENCODINGS = ["bgr8", "bayer_rggb8", "yuyv", "nv12", "jpeg"]
SIZE, KEPT, CROP = (1280, 720), 576, 0.2


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    settings = "cameras:=raw,packed", "weights:=fast", "input_size:=320", f"crop_bottom:={CROP}"
    with running(node_command(*settings, "device:=cpu"), tmp_path_factory.mktemp("node")) as node:
        yield node


@pytest.fixture(scope="module")
def segmenter():
    with Segmenter(weights="fast", input_size=(320, None), device="cpu") as segmenter:
        yield segmenter


def mask_of_segment(source, out):
    settings = ["--weights=fast", "--input-size=320", f"--crop-bottom={CROP}", "--device=cpu"]
    assert main(["segment", str(source), f"--out={out}", *settings]) == 0
    return read_mask(next(out.glob("mask/*.png")))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_shrunk_frames_mask_is_that_of_the_commands_whoever_subscribes(
    node, peer, street, segmenter, tmp_path, encoding
):
    from sensor_msgs.msg import CompressedImage

    large, is_jpeg = cv2.resize(street, SIZE), encoding == "jpeg"
    first, second = (jpeg_frame(large) if is_jpeg else encoded_frame(large, encoding) for _ in "12")
    base = "/packed" if is_jpeg else "/raw"
    camera = peer.node.create_publisher(type(first), base + CAMERA, RELIABLE)
    masks = peer.listen(f"{base}/segmentation/mask")
    (alone,) = peer.ask(camera, first, masks)
    overlays = peer.listen(f"{base}/segmentation/overlay")
    thin = peer.listen(f"{base}/segmentation/overlay/compressed", kind=CompressedImage)
    watched, picture, packed = peer.ask(camera, second, masks, overlays, thin)

    mask, rgb = pixels(alone), Decoder()(first)
    np.testing.assert_array_equal(pixels(watched), mask)
    assert (mask[:KEPT] == segmenter(rgb[:KEPT]).mask).mean() > (
        0.9999 if "bgr" in encoding else 0.96
    )
    np.testing.assert_array_equal(pixels(picture), overlay(rgb, mask, segmenter.classes))
    assert cv2.absdiff(decode_jpeg(bytes(packed.data)), pixels(picture)).mean() < 3

    with recording(tmp_path / "bag") as bag:
        if is_jpeg:
            bag.compressed(CAMERA, stamp(0), first.format, first.data)
        else:
            data = np.frombuffer(first.data, np.uint8)
            bag.image(CAMERA, stamp(0), large, encoding=encoding, step=first.step, data=data)
    np.testing.assert_array_equal(mask_of_segment(tmp_path / "bag", tmp_path / "of_bag"), mask)
    if is_jpeg:
        (file := tmp_path / "frame.jpg").write_bytes(first.data)
        np.testing.assert_array_equal(mask_of_segment(file, tmp_path / "of_file"), mask)
