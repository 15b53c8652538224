import numpy as np
import pytest

from rt_seg_ros.core.classes import CAMVID, CITYSCAPES, SegmentClass
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.images.overlays import region_mask
from rt_seg_ros.ros.segmentation.regions import regions_of, topic_names

ELEVEN_CLASSES = (
    "building=building+wall,traffic_sign=traffic_sign+traffic_light,vegetation=vegetation+terrain,"
    "rider=rider+motorcycle+bicycle,car=car+truck+bus+train"
)


def test_groups_give_camvids_eleven_masks_from_nineteen_classes():
    mask = np.random.default_rng(0).integers(19, size=(20, 30), dtype=np.uint8)
    coarse = {name: each.id for each in CAMVID for name in (each.name, *each.covers)}
    old_mask = np.array([coarse[each.name] for each in CITYSCAPES])[mask]
    regions = regions_of(CITYSCAPES, ELEVEN_CLASSES)
    for each in CAMVID:
        ids = regions[f"{'groups' if each.covers else 'classes'}/{each.name}"]
        np.testing.assert_array_equal(region_mask(mask, ids), 255 * (old_mask == each.id))


def test_groups_may_be_typed_loosely_and_name_a_class_as_its_topic_does():
    classes = (SegmentClass(3, "dry grass", (0, 0, 0)), SegmentClass(5, "mud", (0, 0, 0)))
    regions = regions_of(classes, " soft = dry grass + mud, green=dry_grass, ")
    assert (regions["groups/soft"], regions["groups/green"]) == ((3, 5), (3,))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("ground=road+tarmac", "group ground is 'tarmac'; valid values: road, sidewalk, building"),
        ("ground", "groups has 'ground'"),
        ("ground=road+", "groups has 'ground=road\\+'"),
        ("ground=road,sidewalk", "groups has 'sidewalk'"),
        ("a=road,a=sky", "a name of its own"),
        ("../a=road", "letters, digits and _"),
    ],
)
def test_a_wrong_group_is_refused(groups, message):
    with pytest.raises(SettingError, match=message):
        regions_of(CITYSCAPES, groups)


def test_any_class_name_makes_a_valid_topic_of_its_own():
    names = pytest.importorskip("rclpy.validate_full_topic_name")
    odd = ["traffic light", "traffic_light", "4x4", "道路", "../{node}", "", "x" * 300]
    topics = topic_names(tuple(SegmentClass(n, name, (0, 0, 0)) for n, name in enumerate(odd)))
    assert len(topics) == len(odd)
    assert all(names.validate_full_topic_name(f"/classes/{topic}/mask") for topic in topics)
