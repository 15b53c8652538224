"""Recognises what a path holds."""

from collections.abc import Collection
from pathlib import Path

from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.images.bit_depth import BitDepth
from rt_seg_ros.sources.files import IMAGE_SUFFIXES, Images, bag_suffix, find_images
from rt_seg_ros.sources.footage import Footage
from rt_seg_ros.sources.rendered import RenderedFootage
from rt_seg_ros.sources.results import without_results


def open_footage(
    path: Path | None,
    *,
    camera_topic: str | None = None,
    other_topics: Collection[str] = (),
    excluding: Path | None = None,
    results: Path | None = None,
    bit_depth: int = 0,
) -> Footage:
    """Without a path, the rendered drive.

    A bag's camera is not among `other_topics`. A folder is searched, but not inside `excluding`.
    `results` is a folder of results, of whose files only those that `rt-seg` wrote are left out.
    """
    BitDepth(bit_depth)  # refuses a wrong one before any frame is read
    if path is not None and not path.exists():
        raise InputError(f"{path} does not exist; give an image, a folder, a video or a bag")
    if path is not None and _is_bag(path):
        from rt_seg_ros.sources.bag_camera import BagCamera  # only bags need rosbags

        return BagCamera(path, camera_topic, other_topics, bit_depth)
    if path is not None and not path.is_dir() and path.suffix.lower() not in IMAGE_SUFFIXES:
        from rt_seg_ros.sources.video.file import Video  # only videos need PyAV

        return Video(path, camera_topic, bit_depth)
    if camera_topic:
        raise SettingError(
            "--camera-topic picks a topic in a bag or a track in a video, and the input is "
            "neither; drop it"
        )
    if path is None:
        return RenderedFootage()
    if path.is_dir():
        images = find_images(path, excluding)
        images = without_results(images, path, results) if results else images
        if not images:
            raise InputError(f"{path} holds only earlier results; give a folder of photos")
        return Images(path, images, bit_depth)
    return Images(path.parent, [path], bit_depth)


def _is_bag(path: Path) -> bool:
    files = path.iterdir() if path.is_dir() else [path]
    return any(map(bag_suffix, files))
