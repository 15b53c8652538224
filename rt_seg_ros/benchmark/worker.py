"""A contender in a process of its own, so that start-up, memory and threads are its own too."""

import multiprocessing
import re
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import cycle
from pathlib import Path
from typing import Any

from rt_seg_ros.benchmark.contenders import Contender, Stages
from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError

PACE = 1 / 30  # seconds

_contender: Contender  # in the worker's process


class Worker:
    def __init__(self, build: Callable[[], Contender], first_frame: Rgb) -> None:
        began = time.perf_counter()
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            self._call(_start, build, first_frame)
        except BaseException:
            self.close()
            raise
        self.start_seconds = time.perf_counter() - began

    def describe(self) -> dict[str, str]:
        return self._call(_describe)

    def time(self, rgb: Rgb) -> tuple[float, Stages]:
        """Milliseconds in all, and by stage."""
        return self._call(_time, rgb)

    def mask(self, rgb: Rgb) -> Mask:
        return self._call(_mask, rgb)

    def paced(self, frames: Sequence[Rgb], seconds: float) -> list[float]:
        """Each frame comes at the next tick of a 30 Hz camera."""
        return self._call(_paced, frames, seconds)

    def throughput(self, frames: Sequence[Rgb], seconds: float) -> float:
        return self._call(_throughput, frames, seconds)

    def peak_mebibytes(self) -> float:
        return self._call(peak_mebibytes, "self")

    def close(self) -> None:
        self._process.shutdown()

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._process.submit(function, *arguments).result()
        except BrokenProcessPool as error:
            raise EngineError(
                "a contender's process died, most likely for lack of memory; try smaller sizes"
            ) from error


def peak_mebibytes(process: int | str) -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kibibytes) / 1024


def ticks(period: float) -> Iterator[None]:
    while True:
        time.sleep(-time.perf_counter() % period)
        yield


def _start(build: Callable[[], Contender], first_frame: Rgb) -> None:
    global _contender
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    _contender = build()
    _contender.segment(first_frame)


def _describe() -> dict[str, str]:
    return _contender.describe()


def _mask(rgb: Rgb) -> Mask:
    return _contender.segment(rgb)[0]


def _time(rgb: Rgb) -> tuple[float, Stages]:
    began = time.perf_counter()
    _, stages = _contender.segment(rgb)
    return 1000 * (time.perf_counter() - began), stages


def for_a_while(frames: Sequence[Rgb], seconds: float) -> Iterator[Rgb]:
    end = time.perf_counter() + seconds
    for rgb in cycle(frames):
        yield rgb
        if time.perf_counter() > end:
            return


def _paced(frames: Sequence[Rgb], seconds: float) -> list[float]:
    return [
        _time(rgb)[0] for rgb, _ in zip(for_a_while(frames, seconds), ticks(PACE), strict=False)
    ]


def _throughput(frames: Sequence[Rgb], seconds: float) -> float:
    began = time.perf_counter()
    count = sum(1 for _ in _contender.stream(for_a_while(frames, seconds)))
    return count / (time.perf_counter() - began)
