"""Plays a drive to a node at its recorded rate, and keeps the masks that come back."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from tqdm import tqdm

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.evaluation.mask_stores import ArrivedMasks, Seen
from rt_seg_ros.evaluation.scorecard import Scorecard
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.ros.messages import frame_message
from rt_seg_ros.ros.tools.client import Arrival, NodeClient
from rt_seg_ros.ros.tools.player import refuse_other_cameras
from rt_seg_ros.sources.footage import paced

_SECONDS_FOR_LAST_MASK = 10


@dataclass(frozen=True)
class Replayed:
    frames: list[Seen]
    masks: ArrivedMasks
    sent: dict[int, int]  # the time of each stamp, on the clock of the masks' arrivals
    wanted_rate: float
    rate: float
    running: dict[str, str]  # the engine and its settings, if the node's diagnostics name them


def replay(node: NodeClient, scorecard: Scorecard, rate: float | None) -> Replayed:
    """Each frame is decoded once: the scorecard keeps what it will need of it."""
    footage, masks = scorecard.drive.footage, ArrivedMasks(node.outputs[0])
    frames = scorecard.drive.frames_to_pair()
    first = next(frames, None)
    if first is None:
        raise InputError("no frame is readable; see the messages above")
    node.ask(frame_message(first._replace(stamp=1)))  # connects and compiles; not scored

    seen: list[Seen] = []
    sent: dict[int, int] = {}
    answered: set[int] = set()
    faults: list[Exception] = []

    def store(arrival: Arrival) -> None:
        try:
            masks.add(stamp_of(arrival.image), arrival.time, decode_mask(arrival.image))
        except (InputError, OSError) as error:
            faults.append(error)

    with ThreadPoolExecutor(1) as writer, closing(node):

        def receive(arrival: Arrival) -> None:
            if stamp_of(arrival.image) in sent:
                answered.add(stamp_of(arrival.image))
                writer.submit(store, arrival)

        node.on_arrival = receive
        speed = (rate or footage.rate) / footage.rate
        due = paced(chain([first], frames), speed)
        for frame in tqdm(due, "Replaying", footage.count, unit="frame"):
            node.check_alive()
            refuse_other_cameras(node.node, node.camera.topic_name, own=1)
            message = frame_message(frame)
            sent[frame.stamp] = time.monotonic_ns()
            node.camera.publish(message)
            seen.append(scorecard.see(frame, for_later=True))
        node.wait_until(lambda: frame.stamp in answered, _SECONDS_FOR_LAST_MASK)
        running = node.running()
    if faults:
        raise InputError(f"a mask on {masks.origin} cannot be scored: {faults[0]}")

    def rate_over(nanoseconds: float) -> float:
        return (len(sent) - 1) * NANOSECONDS / max(nanoseconds, 1)

    wanted = rate_over((frame.time - first.time) / speed)
    reached = rate_over(sent[frame.stamp] - sent[first.stamp])
    return Replayed(seen, masks, sent, wanted, reached, running)
