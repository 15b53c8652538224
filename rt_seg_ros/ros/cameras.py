"""The `cameras` parameter: each name prefixes one camera's topics."""

import re

from rt_seg_ros.core.errors import SettingError

TOPIC_PART = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


def camera_names(cameras: str) -> list[str]:
    """One camera's name is empty."""
    names = [name.strip() for name in cameras.split(",")]
    valid = all(map(TOPIC_PART.fullmatch, names))
    if names != [""] and not (valid and len(set(names)) == len(names)):
        raise SettingError(
            f"cameras is {cameras!r}; valid values: distinct names of letters, digits and _, "
            "such as front,rear"
        )
    return names


def camera_topic(camera: str, topic: str) -> str:
    return f"{camera}/{topic}" if camera else topic
