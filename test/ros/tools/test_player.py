import subprocess

import numpy as np
import pytest

from ros_support import BIN, RELIABLE, Image, pixels, running
from rt_seg_ros.images.files import write_image


@pytest.fixture
def frames(tmp_path, street):
    frames = [np.roll(street, 9 * n, 1) for n in range(3)]
    for n, rgb in enumerate(frames):
        write_image(tmp_path / "frames" / f"{n}.png", rgb)
    return frames


def test_every_frame_is_published_in_order(peer, frames, tmp_path):
    inbox = peer.listen("/played")
    with running([BIN / "rt-seg", "play", "frames", "--topic", "/played"], tmp_path) as player:
        peer.wait_for(lambda: player.process.poll() is not None)
    peer.spin(0.3)
    assert player.process.returncode == 0
    np.testing.assert_array_equal([pixels(image) for image in inbox], frames)


@pytest.mark.parametrize(
    ("topic", "message"),
    [("/live", "another camera is publishing on /live"), ("my camera", "is no topic")],
)
def test_a_live_cameras_topic_and_an_invalid_one_are_refused(
    peer, frames, tmp_path, topic, message
):
    peer.node.create_publisher(Image, "/live", RELIABLE)
    inbox = peer.listen("/live")
    command = [BIN / "rt-seg", "play", tmp_path / "frames", "--topic", topic]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    peer.spin(0.3)
    assert (done.returncode, inbox) == (1, [])
    assert message in done.stderr
