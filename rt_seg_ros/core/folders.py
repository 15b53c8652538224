"""Where the package finds and keeps its own files."""

import os
from pathlib import Path

from rt_seg_ros.core.errors import RtSegError


def config_folder() -> Path:
    """`config/`, with the training recipes: in a clone, or as pip or colcon installed it."""
    above = Path(__file__).resolve().parents[2:]
    for folder in (above[0] / "config", *(each / "share/rt_seg_ros/config" for each in above)):
        if (folder / "stdc.yaml").is_file():
            return folder
    raise RtSegError("share/rt_seg_ros/config is missing from this install; install it again")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "rt_seg_ros"
