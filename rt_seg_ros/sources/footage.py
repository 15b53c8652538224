"""An image, a folder of images, a video or the rendered drive, as a sequence of named frames."""

import logging
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2

from rt_seg_ros.arrays import Rgb
from rt_seg_ros.errors import InputError
from rt_seg_ros.images.files import read_rgb
from rt_seg_ros.sources.rendered import RenderedDrive

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_TEXT_SUFFIXES = (".txt", ".nfo", ".asc")  # FFmpeg would play these as a scrolling terminal

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    name: str  # a relative path without suffix, unique within its footage
    rgb: Rgb


class Footage(ABC):
    count: int | None  # of frames, where it is known
    rate = 10.0  # frames a second
    is_video = True

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def check_all_was_read(self) -> None:
        """Call after the last frame, so that one bad file does not cost the others' results."""
        return


def open_footage(path: Path | None, *, excluding: Path | None = None) -> Footage:
    """Without a path, the rendered drive. A folder is searched, but not inside `excluding`."""
    if path is None:
        return _Rendered()
    if path.is_dir():
        return _Images(path, _find_images(path, excluding))
    if not path.exists():
        raise InputError(f"{path} does not exist; give an image, a folder of images or a video")
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        return _Images(path.parent, [path])
    return _Video(path)


class _Rendered(Footage):
    count = 75
    rate = 15.0

    def __iter__(self) -> Iterator[Frame]:
        drive = RenderedDrive()
        return (Frame(f"{index:06d}", drive.frame(index)) for index in range(self.count or 0))


class _Video(Footage):
    def __init__(self, path: Path) -> None:
        self._path = path
        capture = self._open()
        if path.suffix.lower() in _TEXT_SUFFIXES or not capture.grab():
            raise InputError(f"{path} is damaged, or no image or video; give one, or a folder")
        self.count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        self.rate = capture.get(cv2.CAP_PROP_FPS) or self.rate

    def _open(self) -> cv2.VideoCapture:
        return cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)

    def __iter__(self) -> Iterator[Frame]:
        capture, index = self._open(), 0
        while (bgr := capture.read()[1]) is not None:
            yield Frame(f"{index:06d}", cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
            index += 1
        if self.count and index < self.count:  # no error: some containers only estimate the count
            log.warning("%s ends after %d of the %d frames it lists", self._path, index, self.count)


class _Images(Footage):
    is_video = False

    def __init__(self, root: Path, paths: list[Path]) -> None:
        self.count = len(paths)
        names = _unique_names([path.relative_to(root) for path in paths])
        self._paths = dict(zip(names, paths, strict=True))
        self._unreadable: set[Path] = set()

    def __iter__(self) -> Iterator[Frame]:
        for name, path in self._paths.items():
            try:
                rgb = read_rgb(path)
            except (InputError, OSError) as error:
                log.warning("Skipped: %s", error)
                self._unreadable.add(path)
            else:
                yield Frame(name, rgb)

    def check_all_was_read(self) -> None:
        if self._unreadable:
            raise InputError(f"{len(self._unreadable)} of {self.count} images were skipped")


def _find_images(folder: Path, excluding: Path | None) -> list[Path]:
    def is_wanted(path: Path) -> bool:
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        excluded = excluding is not None and path.resolve().is_relative_to(excluding.resolve())
        return not (hidden or excluded or path.is_dir())

    if excluding and folder.resolve().is_relative_to(excluding.resolve()):
        excluding = None
    files = [path for path in folder.rglob("*") if is_wanted(path)]
    images = [path for path in files if path.suffix.lower() in _IMAGE_SUFFIXES]
    if not images:
        raise InputError(
            f"{folder} holds no images ({' '.join(_IMAGE_SUFFIXES)}); name a video itself"
        )
    if len(files) > len(images):
        log.info("Leaving out %d files in %s that are not images", len(files) - len(images), folder)
    return sorted(images, key=_natural_order)


def _natural_order(path: Path) -> list[str]:
    """frame2 before frame10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(24), str(path)), str(path)]


def _unique_names(paths: list[Path]) -> list[str]:
    """Stems; but a.jpg and a.png keep their suffixes. Some disks ignore case, so this does too."""
    stems = [path.with_suffix("").as_posix() for path in paths]
    uses = Counter(stem.casefold() for stem in stems)
    taken = {stem for stem, count in uses.items() if count == 1}
    names = []
    for path, name in zip(paths, stems, strict=True):
        if uses[name.casefold()] > 1:
            name = path.as_posix()
            while name.casefold() in taken:
                name += "_"
            taken.add(name.casefold())
        names.append(name)
    return names
