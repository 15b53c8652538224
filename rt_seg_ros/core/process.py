"""What each of the package's executables does before and around its work."""

import ctypes
import errno
import gc
import logging
import os
import platform
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rt_seg_ros.core.errors import RtSegError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_INTERRUPTED = 130


def run_program(work: Callable[[], None]) -> int:
    """Return an exit status. What a user can fix is printed as one line."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("rt_seg_ros").setLevel(logging.INFO)
    _configure_opencv()
    reuse_large_buffers()
    try:
        work()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if not (message := _explained(error)):
            raise
        print(f"error: {message}", file=sys.stderr)
        return 1
    return 0


def _explained(error: Exception) -> str | None:
    if isinstance(error, RtSegError):
        return str(error)
    if isinstance(error, ModuleNotFoundError):
        remedy = "source your ROS 2 setup file" if error.name == "rclpy" else "see docs/install.md"
        return f"{sys.executable} cannot import {error.name}; {remedy}"
    cause: BaseException | None = error
    while cause:  # torch and others raise errors of their own while they handle the system's
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
            file = f" at {cause.filename}" if cause.filename else ""
            return f"no space is left on the disk{file}; free some, or write to another disk"
        cause = cause.__context__
    return str(error) if isinstance(error, OSError) else None


@contextmanager
def terminating_as_interrupt() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, so that files are finished and children ended."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def importing_quickly() -> Iterator[None]:
    """Modules never become garbage, yet the collector would search torch's again and again."""
    is_first = not gc.get_freeze_count()  # later, freezing would keep an old model's garbage
    gc.disable()
    try:
        yield
    finally:
        if is_first:
            gc.freeze()
        gc.enable()


def _configure_opencv() -> None:
    """OpenCV reads these when it is imported."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # we report unreadable files ourselves
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    for side in ("WIDTH", "HEIGHT"):  # refuses a huge declared size before taking memory for it
        os.environ[f"OPENCV_IO_MAX_IMAGE_{side}"] = str(MAX_FRAME_SIDE)


def reuse_large_buffers() -> None:
    """By default glibc maps each frame anew, and faulting its pages in outweighs copying it."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
