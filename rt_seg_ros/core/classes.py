"""Class tables. Road-scene models publish Cityscapes train ids, whatever they were trained on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

UNLABELLED = 255
IGNORE = "ignore"  # in users' files, in any case: the name of what becomes UNLABELLED
UNSURE_BELOW = 0.5  # a pixel is unsure when the probability of its class is lower


@dataclass(frozen=True)
class SegmentClass:
    """One value of a mask. `covers` names the Cityscapes classes that a coarser class includes."""

    id: int
    name: str
    color: tuple[int, int, int]
    covers: tuple[str, ...] = ()


Classes = tuple[SegmentClass, ...]

CITYSCAPES: Classes = (
    SegmentClass(0, "road", (128, 64, 128)),
    SegmentClass(1, "sidewalk", (244, 35, 232)),
    SegmentClass(2, "building", (70, 70, 70)),
    SegmentClass(3, "wall", (102, 102, 156)),
    SegmentClass(4, "fence", (190, 153, 153)),
    SegmentClass(5, "pole", (153, 153, 153)),
    SegmentClass(6, "traffic_light", (250, 170, 30)),
    SegmentClass(7, "traffic_sign", (220, 220, 0)),
    SegmentClass(8, "vegetation", (107, 142, 35)),
    SegmentClass(9, "terrain", (152, 251, 152)),
    SegmentClass(10, "sky", (70, 130, 180)),
    SegmentClass(11, "person", (220, 20, 60)),
    SegmentClass(12, "rider", (255, 0, 0)),
    SegmentClass(13, "car", (0, 0, 142)),
    SegmentClass(14, "truck", (0, 0, 70)),
    SegmentClass(15, "bus", (0, 60, 100)),
    SegmentClass(16, "train", (0, 80, 100)),
    SegmentClass(17, "motorcycle", (0, 0, 230)),
    SegmentClass(18, "bicycle", (119, 11, 32)),
)

# Anything in the way that is of no other class. It lies beside 255, so that users' own classes
# still count from 19.
OBSTACLE = SegmentClass(254, "obstacle", (255, 110, 0))
ROAD_SCENE: Classes = (*CITYSCAPES, OBSTACLE)  # those of the bundled weights
USUAL_NAMES = {each.id: each.name for each in ROAD_SCENE}

_CAMVID_COVERS = {
    "road": (),
    "sidewalk": (),
    "building": ("wall",),
    "fence": (),
    "pole": (),
    "traffic_sign": ("traffic_light",),
    "vegetation": ("terrain",),
    "sky": (),
    "person": (),
    "rider": ("motorcycle", "bicycle"),
    "car": ("truck", "bus", "train"),
}

CAMVID: Classes = tuple(
    replace(each, covers=_CAMVID_COVERS[each.name])
    for each in CITYSCAPES
    if each.name in _CAMVID_COVERS
)


def plain(name: str) -> str:
    """`Traffic Light` is `traffic_light`, and `_background_` is `background`."""
    return re.sub(r"[\s_-]+", "_", name.casefold()).strip("_")


def joined(classes: Classes, added: Sequence[SegmentClass]) -> Classes:
    """An added class keeps its id, unless that is taken. Then it gets one from 19 on."""
    taken, ours = {each.id for each in classes}, len(CITYSCAPES)
    order = (*range(ours, UNLABELLED), *range(ours))
    free = (n for n in order if n not in taken | {each.id for each in added})
    return classes + tuple(
        replace(each, id=next(free)) if each.id in taken else each for each in added
    )
