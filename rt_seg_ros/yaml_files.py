"""The YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from rt_seg_ros.errors import SettingError


def read_mapping(path: Path) -> dict[Any, Any]:
    try:
        values = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise SettingError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise SettingError(f"{path} holds no `key: value` lines; put a space after each colon")
    return values
