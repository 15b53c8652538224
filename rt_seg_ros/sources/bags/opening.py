"""Finds the files of a bag, and opens each by its format."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml
import zstandard

from rt_seg_ros.sources.bags.chunks import zstd_pieces
from rt_seg_ros.sources.bags.mcap import McapPart
from rt_seg_ros.sources.bags.part import Part
from rt_seg_ros.sources.bags.ros1 import Ros1Part
from rt_seg_ros.sources.bags.sqlite import SqlitePart
from rt_seg_ros.sources.files import bag_suffix, natural_order

_FORMATS: dict[str, Callable[[Path], Part]] = {
    ".mcap": McapPart,
    ".db3": SqlitePart,
    ".bag": Ros1Part,
}
_NUMBER = re.compile(r"_\d+(?=\.[^_]*$)")  # as in drive_12.mcap
_LARGEST_METADATA = 1 << 24


def find_parts(folder: Path) -> tuple[list[Path], Counter[str]]:
    """The files, missing ones included, and how many messages metadata.yaml promises.

    That file may be absent, stale or wrong, so it serves only to tell what does not belong.
    """
    found = [path for path in sorted(folder.iterdir()) if bag_suffix(path) and path.is_file()]
    present = {_plain(path.name): path for path in reversed(found)}  # unpacked before packed
    listed, promised = _read_metadata(folder / "metadata.yaml")
    if listed & present.keys():
        series = {_NUMBER.sub("_", name) for name in listed if _NUMBER.search(name)}
        later = {name for name in present if _NUMBER.sub("_", name) in series}
        present = {name: present.get(name, folder / name) for name in listed | later}
    return sorted(present.values(), key=natural_order), promised


def open_part(path: Path, resources: ExitStack) -> Part:
    kind, is_damaged = _FORMATS[bag_suffix(path) or ""], False
    if path.suffix == ".zstd":
        folder = resources.enter_context(tempfile.TemporaryDirectory(prefix="rt_seg_bag"))
        packed, path = path, Path(folder) / path.stem
        with packed.open("rb") as source, path.open("wb") as unpacked:
            try:
                unpacked.writelines(zstd_pieces(source))
            except zstandard.ZstdError:
                is_damaged = True
    part = kind(path)
    resources.callback(part.close)
    part.damage = "is damaged" if is_damaged else part.damage
    return part


def _read_metadata(path: Path) -> tuple[set[str], Counter[str]]:
    with suppress(OSError, LookupError, TypeError, ValueError, RecursionError, yaml.YAMLError):
        with path.open("rb") as file:
            about = yaml.safe_load(file.read(_LARGEST_METADATA))["rosbag2_bagfile_information"]
        promised: Counter[str] = Counter()
        for topic in about["topics_with_message_count"]:
            promised[topic["topic_metadata"]["name"]] += int(topic["message_count"])
        return {_plain(Path(name).name) for name in about["relative_file_paths"]}, promised
    return set(), Counter()


def _plain(name: str) -> str:
    return name.removesuffix(".zstd")
