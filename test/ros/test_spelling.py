import pytest

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.segmentation import parameters
from rt_seg_ros.ros.spelling import refuse_misspelt

OURS = [
    *(each.name for each in parameters.ALL),
    "front.crop_bottom",
    "cam1.max_rate",
    "image_topic",
]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("crop_botom", "crop_bottom"),
        ("crop_botm", "crop_bottom"),
        ("crop-bottom", "crop_bottom"),
        ("input_widht", "input_width"),
        ("inputSize", "input_size"),
        ("frnt.crop_bottom", "front.crop_bottom"),
        ("front_crop_bottom", "front.crop_bottom"),
        ("modle", "model"),
        ("Weights", "weights"),
        ("weight", "weights"),
        ("presision", "precision"),
        ("image_topics", "image_topic"),
    ],
)
def test_a_near_miss_is_refused_with_the_likely_name(typed, meant):
    with pytest.raises(SettingError, match=f"no parameter '{typed}'; did you mean '{meant}'"):
        refuse_misspelt("parameter", ["model", typed], OURS)


def test_other_peoples_names_pass():
    others = (
        "mode camera camera1 camera_name max_range min_rate frame_rate map world use_rviz "
        "image_width input_depth output_width robot_model device_id imu_topic image_topic2 "
        "cam2.max_rate rear.crop_bottom resolution qos_overrides./clock.subscription.depth"
    )
    assert refuse_misspelt("parameter", others.split(), OURS) is None
