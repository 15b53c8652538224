"""A folder of results: `mask/<name>.png`, and `overlay.mp4` or `overlay/<name>.jpg`."""

import shutil
from pathlib import Path

import cv2

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import write_image

_ENTRIES = ("mask", "overlay", "overlay.mp4")


class ResultFolder:
    """Nothing is written or removed before the first result arrives."""

    def __init__(
        self, path: Path, *, source: Path | None, video_rate: float | None, overwrite: bool
    ) -> None:
        self._path, self._video_rate = path, video_rate
        self._video: tuple[cv2.VideoWriter, Size] | None = None
        self._earlier = [path / entry for entry in _ENTRIES if (path / entry).exists()]
        self.count = 0
        for entry in self._earlier:
            if source and _overlap(source.resolve(), entry.resolve(), path.resolve()):
                raise SettingError(f"{entry} is among the inputs; choose another --out")
            if not overwrite:
                raise SettingError(f"{entry} exists; choose another --out, or add --overwrite")

    def add(self, name: str, mask: Mask, overlay: Rgb) -> None:
        while self._earlier:  # or an earlier, longer run would seem part of this one
            entry = self._earlier.pop()
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        write_image(self._path / "mask" / f"{name}.png", mask)
        if self._video_rate is None:
            write_image(self._path / "overlay" / f"{name}.jpg", overlay)
        else:
            self._video = self._video or self._open_video(self._video_rate, Size.of(overlay))
            writer, size = self._video
            writer.write(cv2.cvtColor(cv2.resize(overlay, size), cv2.COLOR_RGB2BGR))
        self.count += 1

    def close(self) -> None:
        if self._video:
            self._video[0].release()

    def _open_video(self, rate: float, size: Size) -> tuple[cv2.VideoWriter, Size]:
        path = self._path.absolute() / "overlay.mp4"
        size = Size(*(side + side % 2 for side in size))  # the codec takes even sides only
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), rate, size)
        if not writer.isOpened():
            raise SettingError(f"OpenCV cannot write {path}; use a build with FFmpeg")
        return writer, size


def _overlap(source: Path, entry: Path, folder: Path) -> bool:
    # A result folder deeper inside the input is not searched for inputs, so it is safe.
    return source.is_relative_to(entry) or source == folder
