import json
import subprocess

import numpy as np
import pytest

from bag_support import CAMERA, LABELS, recording, stamp
from ros_support import BIN, RELIABLE, Image, frame, node_command, running
from rt_seg_ros.images.view import at_full_height, cropped

CROP = 0.25


@pytest.fixture(scope="module")
def bag(tmp_path_factory, street, segmenter):
    """Labelled with the offline masks, so 100 mIoU means that the live ones are identical."""
    path = tmp_path_factory.mktemp("replay") / "bag"
    with recording(path) as bag:
        for n in range(12):
            rgb = np.roll(street, 30 * n, 1)
            bag.image(CAMERA, stamp(n), rgb, stamp(n))
            bag.image(
                LABELS,
                stamp(n),
                at_full_height(segmenter(cropped(rgb, CROP)).mask, len(rgb), 255),
                stamp(n),
            )
    return path


def replay(bag, out, *options):
    command = [BIN / "rt-seg", "eval", bag, "--out", out, "--live", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def run_of(done, out):
    assert done.returncode == 0, done.stderr
    return json.loads((out / "metrics.json").read_text())["runs"][0]


def test_live_masks_are_the_offline_ones_and_never_reach_our_domain(bag, tmp_path, peer, segmenter):
    overheard = peer.listen(CAMERA)
    run = run_of(replay(bag, tmp_path, "--rate", "500", f"--crop-bottom={CROP}"), tmp_path)
    peer.spin(0.3)
    assert run["miou"] == 100
    assert run["miou_realtime"] < 50
    assert run["frames_answered"] == run["frames_scored"] == 12 - run["frames_dropped"]
    assert run["settings"]["engine"] == str(segmenter.engine)
    assert run["worst_frames"]
    assert overheard == []


def test_attach_scores_the_users_node_but_not_beside_a_camera(
    bag, tmp_path, peer, street, segmenter
):
    options = ["--attach", "/own/camera/image_raw", "--mask-topic", "/own/segmentation/mask"]
    with running(node_command(f"crop_bottom:={CROP}", namespace="/own"), tmp_path):
        camera = peer.node.create_publisher(Image, "/own/camera/image_raw", RELIABLE)
        peer.ask(camera, frame(street), peer.listen("/own/segmentation/mask"))
        assert "another camera is publishing" in replay(bag, tmp_path, *options).stderr
        peer.node.destroy_publisher(camera)
        run = run_of(replay(bag, tmp_path, *options, "--mask-set", "train_ids"), tmp_path)
    assert run["settings"]["precision"] == segmenter.engine.precision
    assert run["miou"] == 100
    assert run["replay_hz"]["wanted"] == pytest.approx(10)
