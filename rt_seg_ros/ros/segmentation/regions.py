"""The parts of a mask that have topics of their own: each class, and each group of classes."""

import re

from rt_seg_ros.core.classes import Classes, SegmentClass
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.ros.cameras import TOPIC_PART

Regions = dict[str, tuple[int, ...]]  # class ids by topic folder, such as groups/ground

GROUPS_FORM = "Such as ground=road+sidewalk,vehicle=car+truck+bus"


def regions_of(classes: Classes, groups: str = "") -> Regions:
    named = topic_names(classes)
    ids = {name: each.id for name, each in named.items()} | {each.name: each.id for each in classes}
    regions: Regions = {}
    for group, members in parse_groups(groups).items():
        for member in members:
            SettingError.unless_one_of(f"a class of the group {group}", member, ids)
        regions[f"groups/{group}"] = tuple(ids[member] for member in members)
    return regions | {f"classes/{name}": (each.id,) for name, each in named.items()}


def parse_groups(text: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for entry in filter(str.strip, text.split(",")):
        name, _, listed = (part.strip() for part in entry.partition("="))
        members = [member.strip() for member in listed.split("+")]
        if not (TOPIC_PART.fullmatch(name) and all(members)) or name in groups:
            raise SettingError(
                f"groups has {entry.strip()!r}; give each group a name of its own, of letters, "
                f"digits and _, and its classes. {GROUPS_FORM}"
            )
        groups[name] = members
    return groups


def topic_names(classes: Classes) -> dict[str, SegmentClass]:
    """Each class's name as one valid, unique part of a topic."""
    names: dict[str, SegmentClass] = {}
    for each in classes:
        name = "_".join(re.findall("[A-Za-z0-9]+", each.name))[:64]
        if not name[:1].isalpha():
            name = f"class_{name or each.id}"
        while name in names:
            name += f"_{each.id}"
        names[name] = each
    return names
