from types import SimpleNamespace as Fields

import numpy as np
import pytest

from lidar_support import header, vector
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.geometry.frames import FrameTree
from rt_seg_ros.geometry.transforms import parse_transform
from scene_support import OPTICAL, pose


def transform(parent, child, translation, quaternion=(0, 0, 0, 1), at=0):
    link = Fields(translation=vector(translation), rotation=vector(quaternion))
    return Fields(header=header(at, parent), child_frame_id=child, transform=link)


def test_the_tree_is_walked_up_and_down():
    tree = FrameTree()
    mounts = [transform("base", "lidar", (0, 0, 2)), transform("base", "camera", (1, 0, 1))]
    tree.add([*mounts, transform("camera", "optical", (0, 0, 0), (0, 0, 0, 0))], static=True)
    assert tree.between("lidar", "optical", 0) is None
    tree.add([transform("/camera", "optical", (0, 0, 0), OPTICAL)], static=True)
    ahead_left = tree.between("lidar", "optical", 0) @ (11, 3, 0, 1)
    np.testing.assert_allclose(ahead_left, (-3, -1, 10, 1), atol=1e-12)


def test_a_moving_joint_is_interpolated_and_expires():
    tree, quarter_turn = FrameTree(), (0, 0, 0.5**0.5, 0.5**0.5)
    tree.add([transform("base", "head", (0, 0, 1), at=10)], static=False)
    tree.add([transform("base", "head", (0, 0, 2), quarter_turn, at=10.3)], static=False)
    between = tree.between("head", "base", 10_100_000_000)
    np.testing.assert_allclose(between, pose(z=4 / 3, yaw=30), atol=1e-9)
    assert tree.between("head", "base", 11 * 10**9) is None


@pytest.mark.parametrize("text", ["[0,-1,0,1, 0,0,-1,2, 1,0,0,3]", "(1, 2, 3), (.5, -.5, .5, .5)"])
def test_pose_and_matrix_spellings_agree(text):
    plain = parse_transform("pose", "1 2 3 0.5 -0.5 0.5 0.5")
    np.testing.assert_allclose(parse_transform("pose", text), plain, atol=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3",
        "0 0 0 0 0 0 0",
        "a",
        "nan 0 0 0 0 0 1",
        "700 0 600 0 0 700 180 0 0 0 1 0",
        "0 1 0 0 0 0 -1 0 1 0 0 0",  # a mirror
    ],
)
def test_what_is_no_rigid_transform_is_refused(text):
    with pytest.raises(SettingError, match=r"camera_pose is .* valid values: x y z qx"):
        parse_transform("camera_pose", text)
