"""Recognises what a path holds."""

from collections.abc import Collection
from pathlib import Path

from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.images.bit_depth import BitDepth
from rt_seg_ros.sources.files import IMAGE_SUFFIXES, Images, Video, find_images
from rt_seg_ros.sources.footage import Footage
from rt_seg_ros.sources.rendered import RenderedFootage

BAG_SUFFIXES = (".mcap", ".db3", ".bag")


def open_footage(
    path: Path | None,
    *,
    camera_topic: str | None = None,
    other_topics: Collection[str] = (),
    excluding: Path | None = None,
    bit_depth: int = 0,
) -> Footage:
    """Without a path, the rendered drive.

    A bag's camera is not among `other_topics`. A folder is searched, but not inside `excluding`.
    """
    BitDepth(bit_depth)  # refuses a wrong one before any frame is read
    if path is not None and not path.exists():
        raise InputError(f"{path} does not exist; give an image, a folder, a video or a bag")
    if path is not None and _is_bag(path):
        from rt_seg_ros.sources.bag_camera import BagCamera  # only bags need rosbags

        return BagCamera(path, camera_topic, other_topics, bit_depth)
    if camera_topic:
        raise SettingError("--camera-topic picks a topic in a bag, and the input is none; drop it")
    if path is None:
        return RenderedFootage()
    if path.is_dir():
        return Images(path, find_images(path, excluding), bit_depth)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Images(path.parent, [path], bit_depth)
    return Video(path)


def _is_bag(path: Path) -> bool:
    files = path.iterdir() if path.is_dir() else [path]
    return any(file.name.removesuffix(".zstd").endswith(BAG_SUFFIXES) for file in files)
