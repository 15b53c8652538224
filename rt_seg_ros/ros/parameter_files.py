"""What a ROS parameter file holds for one node. ROS skips the rest without a word."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from rt_seg_ros.core.errors import SettingError, one_line

_DEEPEST = 16  # levels of keys


def settings_for(node_name: str, path: Path) -> dict[str, list[str]]:
    """The words of each parameter that the file gives to the node of this full name."""
    try:
        root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise SettingError(f"{path} is not valid YAML: {one_line(error)}") from error
    settings: dict[str, list[str]] = {}
    stated: set[tuple[str, ...]] = set()
    for keys, value in _leaves(root, (), set()):
        if "ros__parameters" in keys:
            split = keys.index("ros__parameters")
            if _matches("/".join(keys[:split]), node_name):
                name = ".".join(keys[split + 1 :])
                if keys in stated:
                    raise SettingError(f"{path} sets {name} twice; remove one of the lines")
                stated.add(keys)
                items = value.value if isinstance(value, yaml.SequenceNode) else [value]
                settings[name] = [str(item.value) for item in items]
    return settings


def _leaves(
    node: yaml.Node | None, keys: tuple[str, ...], seen: set[int]
) -> Iterator[tuple[tuple[str, ...], yaml.Node]]:
    if node and not isinstance(node, yaml.MappingNode):
        yield keys, node
    elif (
        node and id(node) not in seen and len(keys) < _DEEPEST
    ):  # ROS refuses aliases; they must not hang
        seen.add(id(node))
        for key, value in node.value:
            yield from _leaves(value, (*keys, str(key.value)), seen)


def _matches(pattern: str, node_name: str) -> bool:
    """`*` stands for one part of a name, and `**` for any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = (wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/") if part)
    return bool(re.fullmatch("".join(parts), node_name))
