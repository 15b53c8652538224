"""Time from publishing a frame to receiving its mask, through real nodes in a private domain."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle, islice
from typing import Any

from rclpy.node import Node
from tqdm import trange

from rt_seg_ros.benchmark.contenders import Baseline
from rt_seg_ros.benchmark.race import summary
from rt_seg_ros.benchmark.worker import PACE, Worker, peak_mebibytes, ticks
from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.ros.environment import keep_private
from rt_seg_ros.ros.messages import frame_message
from rt_seg_ros.ros.segmentation.pictures import PICTURES, region_pictures
from rt_seg_ros.ros.segmentation.regions import regions_of
from rt_seg_ros.ros.session import command_node
from rt_seg_ros.ros.tools.client import NodeClient
from rt_seg_ros.ros.tools.processes import cpu_seconds, module_process, segmentation_process
from rt_seg_ros.sources.footage import Frame

Timer = Callable[[Rgb], float]  # milliseconds

_FRAMES_PER_TURN = 5  # in a row, so that one frame's pictures can get in the next one's way
_BUSY_SHARE = 2 / 3  # of the time, at a rate that the node keeps up with
_HELPERS = "rt_seg_ros.ros.tools.bench_nodes"


def race_nodes(
    settings: ModelSettings,
    classes: Classes,
    without_ros: Worker,
    plain: Baseline | None,
    frames: Sequence[Rgb],
    rounds: int,
    seconds: float,
) -> dict[str, Any]:
    keep_private(os.environ)
    untuned = dict(os.environ)
    timers: dict[str, Timer] = {"without ROS": lambda rgb: without_ros.time(rgb)[0]}
    with command_node("rt_seg_bench") as node, ExitStack() as stack:

        def start(name: str, namespace: str, process: Any) -> _TimedNode:
            timed = stack.enter_context(_timed_node(namespace, process, frames[0]))
            timers[name] = nodes[name] = timed
            return timed

        nodes: dict[str, _TimedNode] = {}
        quiet = "error"  # or each node would warn of no frames while another has its turn
        start("node, mask only", "/mask", segmentation_process(settings, "/mask", quiet))
        busy = start("node, every output", "/all", segmentation_process(settings, "/all", quiet))
        pictures = PICTURES | region_pictures(regions_of(classes))
        topics = [f"/all/segmentation/{topic}" for topic in pictures]
        stack.enter_context(module_process(_HELPERS, "subscriber", json.dumps(topics)))
        if not busy.client.wait_until(lambda: all(map(node.count_subscribers, topics)), 60):
            raise EngineError("the subscriber to every output did not start; see its log above")
        if plain:
            stated = json.dumps(plain._asdict(), default=str)
            process = module_process(
                _HELPERS, "plain", stated, namespace="/plain", environment=untuned
            )
            start("plain rclpy node", "/plain", process)

        period = max(PACE, min(map(timers["without ROS"], frames[:3])) / 1000 / _BUSY_SHARE)
        times = _take_turns(timers, frames, rounds, period)
        results = {name: {"name": name, "latency_ms": summary(times[name])} for name in timers}
        for name, timed in nodes.items():
            results[name] |= timed.footprint(seconds)
    return {"rate_hz": 1 / period, "contenders": list(results.values())}


def _take_turns(
    timers: dict[str, Timer], frames: Sequence[Rgb], rounds: int, period: float
) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in timers}
    upcoming = cycle(frames)
    for _ in trange(math.ceil(rounds / _FRAMES_PER_TURN), desc="Through ROS", leave=False):
        turn = list(islice(upcoming, 1 + min(rounds, _FRAMES_PER_TURN)))
        for name, timer in timers.items():
            times[name] += [timer(rgb) for rgb, _ in zip(turn, ticks(period), strict=False)][1:]
            time.sleep(4 * period)  # for the last pictures
    return times


class _TimedNode:
    def __init__(self, client: NodeClient, pid: int, began: float, first_frame: Rgb) -> None:
        self.client, self._pid = client, pid
        self(first_frame)
        self._start_seconds = time.perf_counter() - began

    def __call__(self, rgb: Rgb) -> float:
        sent, (mask,) = self.client.ask(frame_message(Frame("", rgb, time.time_ns(), 0)))
        return (mask.time - sent) / 1e6

    def footprint(self, idle_seconds: float) -> dict[str, Any]:
        before = cpu_seconds(self._pid)
        time.sleep(idle_seconds)
        idle = 100 * (cpu_seconds(self._pid) - before) / idle_seconds
        peak = peak_mebibytes(self._pid)
        return {"start_s": self._start_seconds, "peak_mib": peak, "idle_cpu_percent": idle}


@contextmanager
def _timed_node(namespace: str, process: Any, first_frame: Rgb) -> Iterator[_TimedNode]:
    began, node = time.perf_counter(), Node("client", namespace=namespace)
    camera, mask = f"{namespace}/camera/image_raw", f"{namespace}/segmentation/mask"
    try:
        with process as started, closing(NodeClient(node, camera, [mask], started)) as client:
            yield _TimedNode(client, started.pid, began, first_frame)
    finally:
        node.destroy_node()
