"""From a model's own class names to our ids. docs/hub.md lists these rules."""

import re
from collections import Counter
from collections.abc import Sequence

from rt_seg_ros.core.class_lists import default_color
from rt_seg_ros.core.classes import CITYSCAPES, ROAD_SCENE, SegmentClass

Channels = dict[SegmentClass, list[int]]  # the model's channels that each class takes in

# As Mapillary Vistas, ADE20K, COCO, Pascal VOC and Segments.ai's sidewalk set call them.
_ALSO_CALLED = {
    "road": "bike_lane service_lane crosswalk crosswalk_plain manhole catch_basin",
    "sidewalk": "pavement curb curb_cut pedestrian_area",
    "building": "house skyscraper",
    "wall": "wall_brick wall_concrete wall_stone wall_tile wall_wood",
    "pole": "utility_pole street_light street_lamp traffic_sign_frame",
    "traffic_sign": "traffic_sign_front stop_sign signboard",
    "vegetation": "tree palm plant bush",
    "terrain": "grass earth field land dirt",
    "person": "pedestrian",
    "rider": "bicyclist motorcyclist other_rider",
    "car": "van",
    "train": "on_rails tram_train",
    "motorcycle": "motorbike minibike",
}
_PAINT = r"lane marking - |marking--"  # Mapillary's; a model's own `lane marking` stays a class
_CATEGORIES = r"^((construction|flat|human|nature|object|vehicle|barrier|structure|support)-+)+"


def match_classes(names: Sequence[str]) -> Channels:
    """Classes that we lack count from 19. A model with none of ours keeps its own numbers."""
    ours = {_key(each.name): each for each in ROAD_SCENE}
    # Elsewhere than in a street, a `plant` or a `field` is a class in its own right.
    if "road" in map(_key, names):
        for name, others in _ALSO_CALLED.items():
            ours |= {_key(other): ours[_key(name)] for other in others.split()}
        ours |= {_key(name): ours["road"] for name in names if re.match(_PAINT, name.lower())}
    matches = [ours.get(_key(name)) for name in names]
    next_id = len(CITYSCAPES) if any(matches) else 0
    channels: Channels = {}
    for channel, (match, name) in enumerate(zip(matches, _own_names(names), strict=True)):
        if not match:
            match = SegmentClass(next_id, name, default_color(name, next_id))
            next_id += 1
        channels.setdefault(match, []).append(channel)
    return dict(sorted(channels.items(), key=lambda pair: pair[0].id))


def _key(name: str) -> str:
    """ADE20K lists synonyms after commas, and COCO has names such as `sky-other-merged`."""
    word = re.sub(_CATEGORIES, "", name.split(",")[0].strip().lower())
    return re.sub(r"[\W_]", "", re.sub(r"-(other|merged)\b", "", word))


def _own_names(names: Sequence[str]) -> list[str]:
    words = [re.sub(r"\W+", "_", name.split(",")[0].lower()).strip("_") for name in names]
    counts = Counter(words)
    return [
        word if word and counts[word] == 1 else f"{word or 'class'}_{channel}"
        for channel, word in enumerate(words)
    ]
