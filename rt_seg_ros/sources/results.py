"""A folder of results: `mask/<name>.png`, and `overlay.mp4` or `overlay/<name>.jpg`."""

import logging
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.safe_files import refuse_clashes, write_file
from rt_seg_ros.images.files import encode_mask
from rt_seg_ros.images.jpeg import encode_jpeg, with_comment
from rt_seg_ros.sources.footage import Footage, Frame

_MARK = b"A result of rt-seg"  # in each file's head, so that no later run takes it for an input
_MARK_WITHIN = 128  # bytes
_WRITES_PENDING = 8

log = logging.getLogger(__name__)


class ResultFolder:
    """Replaces only the files that it writes. They are written in the background, within `with`."""

    def __init__(
        self,
        path: Path,
        footage: Footage,
        *,
        overwrite: bool,
        as_video: bool,
        other_outputs: Sequence[Path] = (),
    ) -> None:
        self._rate, self._as_video = footage.rate, as_video
        self.masks, self._overlays = path / "mask", path / "overlay"
        self.video = path / "overlay.mp4"
        refuse_clashes([*self._planned(footage), *other_outputs], footage.files)
        for entry in () if overwrite else (self.masks, self._overlays, self.video):
            if entry.is_file() or (entry.is_dir() and any(entry.iterdir())):
                raise SettingError(f"{entry} exists; choose another --out, or add --overwrite")
        self.count = 0
        self._pending: deque[Future[None]] = deque()
        self._file_threads = ThreadPoolExecutor(len(os.sched_getaffinity(0)), "results")
        self._video_thread = ThreadPoolExecutor(1, "overlay")  # one, which keeps the order
        self._open_video = ExitStack()
        self._writer: Any = None

    def add(self, frame: Frame, mask: Mask, overlay: Rgb) -> None:
        self._wait_until(_WRITES_PENDING - 2)
        self._pending.append(self._file_threads.submit(self._write_mask, frame.name, mask))
        if self._as_video:
            self._pending.append(self._video_thread.submit(self._write_video, overlay, frame.time))
        else:
            self._pending.append(self._file_threads.submit(self._write_still, frame.name, overlay))
        self.count += 1

    def __enter__(self) -> "ResultFolder":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """An interrupted run keeps its video so far. One that failed leaves an older one alone."""
        with self._open_video, self._video_thread, self._file_threads:
            if error and not isinstance(error, KeyboardInterrupt):
                raise error
            self._wait_until(0)
        if (others := sum(1 for _ in self.masks.rglob("*.png")) - self.count) > 0:
            log.warning("%s also holds %d masks that this run did not write", self.masks, others)

    def _wait_until(self, pending: int) -> None:
        while len(self._pending) > pending:
            self._pending[0].result()
            self._pending.popleft()

    def _planned(self, footage: Footage) -> Iterator[Path]:
        """Only the last frame shows how far the numbers go, so any may be needed."""
        names = footage.names
        if names is None:
            names = sorted({"000000", *(p.stem for p in self.masks.glob("[0-9]" * 6 + ".png"))})
        yield from (self.masks / f"{name}.png" for name in names)
        yield from [self.video] if self._as_video else (self._overlays / f"{n}.jpg" for n in names)

    def _write_mask(self, name: str, mask: Mask) -> None:
        write_file(self.masks / f"{name}.png", encode_mask(mask, _MARK))

    def _write_still(self, name: str, overlay: Rgb) -> None:
        data = encode_jpeg(overlay, quality=90)
        write_file(self._overlays / f"{name}.jpg", with_comment(data, _MARK))

    def _write_video(self, overlay: Rgb, time: int) -> None:
        from rt_seg_ros.sources.video.writing import new_video  # only videos need PyAV

        if self._writer is None:
            self._writer = self._open_video.enter_context(new_video(self.video, self._rate))
        self._writer.add(overlay, time)


def without_results(images: list[Path], folder: Path, results: Path) -> list[Path]:
    """The images of `folder`, but for what earlier runs wrote to `results` within it."""
    places = [(results / name).resolve() for name in ("mask", "overlay")]
    places = [place for place in places if not folder.resolve().is_relative_to(place)]
    parents = {path.parent for path in images}
    within = {each for each in parents if any(map(each.resolve().is_relative_to, places))}
    return [path for path in images if not (path.parent in within and _is_marked(path))]


def _is_marked(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARK in file.read(_MARK_WITHIN)
