"""The YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from rt_seg_ros.core.errors import SettingError, one_line


def read_mapping(path: Path, *, as_text: bool = False) -> dict[Any, Any]:
    """`as_text` leaves every key and value a string, so that 010 is not taken for octal."""
    try:
        values = yaml.load(path.read_bytes(), yaml.BaseLoader if as_text else yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise SettingError(f"{path} is not valid YAML: {one_line(error)}") from error
    if not isinstance(values, dict):
        raise SettingError(f"{path} holds no `key: value` lines; put a space after each colon")
    return values
