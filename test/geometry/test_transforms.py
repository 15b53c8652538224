from types import SimpleNamespace as Fields

import numpy as np
import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.geometry.transforms import StaticTransforms, parse_transform

OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # the pose of a forward-looking optical frame


def transform(parent, child, translation, quaternion=(0, 0, 0, 1)):
    pose = Fields(
        translation=Fields(**dict(zip("xyz", translation, strict=True))),
        rotation=Fields(**dict(zip("xyzw", quaternion, strict=True))),
    )
    return Fields(header=Fields(frame_id=parent), child_frame_id=child, transform=pose)


def test_the_tree_is_walked_up_and_down():
    tree = StaticTransforms()
    tree.add([transform("base", "lidar", (0, 0, 2)), transform("base", "camera", (1, 0, 1))])
    assert tree.between("lidar", "optical") is None
    tree.add([transform("/camera", "optical", (0, 0, 0), OPTICAL)])
    ahead_left = tree.between("lidar", "optical") @ (11, 3, 0, 1)
    np.testing.assert_allclose(ahead_left, (-3, -1, 10, 1), atol=1e-12)


def test_pose_and_matrix_spellings_agree():
    pose = parse_transform("1 2 3 0.5 -0.5 0.5 0.5")
    np.testing.assert_allclose(pose, parse_transform("[0,-1,0,1, 0,0,-1,2, 1,0,0,3]"), atol=1e-12)


@pytest.mark.parametrize("text", ["1 2 3", "0 0 0 0 0 0 0", "a", "700 0 600 0 0 700 180 0 0 0 1 0"])
def test_what_is_no_rigid_transform_is_refused(text):
    with pytest.raises(SettingError, match="valid values: x y z qx"):
        parse_transform(text)
