"""Plays a drive to a node at its recorded rate, and keeps the masks that come back."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

from tqdm import tqdm

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.evaluation.footage_to_score import FootageToScore
from rt_seg_ros.evaluation.mask_stores import ArrivedMasks
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.ros.messages import frame_message
from rt_seg_ros.ros.tools.client import Arrival, NodeClient
from rt_seg_ros.ros.tools.player import refuse_other_cameras
from rt_seg_ros.sources.footage import paced

_SECONDS_FOR_LAST_MASK = 10


@dataclass(frozen=True)
class Replayed:
    masks: ArrivedMasks
    sent: dict[int, int]  # the time of each stamp, on the clock of the masks' arrivals
    wanted_rate: float
    rate: float


def replay(node: NodeClient, drive: FootageToScore, rate: float | None) -> Replayed:
    footage, masks = drive.footage, ArrivedMasks(node.outputs[0])
    first = next(iter(footage), None)
    if first is None:
        raise InputError("no frame is readable; see the messages above")
    node.ask(frame_message(first._replace(stamp=1)))  # connects and compiles; not scored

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
        frames = paced(drive.frames_to_pair(), speed)
        for frame in tqdm(frames, "Replaying", footage.count, unit="frame"):
            node.check_alive()
            refuse_other_cameras(node.node, node.camera.topic_name, own=1)
            message = frame_message(frame)
            sent[frame.stamp] = time.monotonic_ns()
            node.camera.publish(message)
        node.wait_until(lambda: frame.stamp in answered, _SECONDS_FOR_LAST_MASK)
    if faults:
        raise InputError(f"a mask on {masks.origin} cannot be scored: {faults[0]}")

    def rate_over(nanoseconds: float) -> float:
        return (len(sent) - 1) * NANOSECONDS / max(nanoseconds, 1)

    wanted = rate_over((frame.time - first.time) / speed)
    return Replayed(masks, sent, wanted, rate_over(sent[frame.stamp] - sent[first.stamp]))
