"""Start the node in a private ROS domain, play frames to it, and save what it publishes."""

import statistics
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from rt_seg_ros.cli import options

_OUTPUTS = ("/segmentation/mask", "/segmentation/overlay")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser, f"{options.FOOTAGE}; default: a synthetic drive", optional=True)
    parser.add_argument("--out", type=options.path, metavar="DIR", help="default: out/demo-<time>")
    options.add_overwrite(parser)
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.images.messages import Decoder, decode_mask
    from rt_seg_ros.ros.messages import frame_message
    from rt_seg_ros.ros.tools.client import private_node
    from rt_seg_ros.sources.opening import open_footage
    from rt_seg_ros.sources.results import ResultFolder

    out = arguments.out or Path("out") / time.strftime("demo-%Y%m%d-%H%M%S")
    footage = open_footage(arguments.input, camera_topic=arguments.camera_topic, results=out)
    results = ResultFolder(out, footage, overwrite=arguments.overwrite, as_video=True)
    if arguments.input is None:
        print("No INPUT given: playing a synthetic drive that rt_seg_ros renders itself.")
    sent_times, latencies = [], []
    with private_node(options.model_settings(arguments), _OUTPUTS) as node, results:
        for frame in tqdm(footage, total=footage.count, unit="frame"):
            sent, (mask, overlay) = node.ask(frame_message(frame._replace(stamp=time.time_ns())))
            results.add(frame, decode_mask(mask.image), Decoder()(overlay.image))
            sent_times.append(sent)
            latencies.append((mask.time - sent) / 1e6)
        ended = time.monotonic_ns()
    if latencies:
        rate = results.count / (ended - sent_times[0]) * 1e9
        print(
            f"{results.count} frames, each sent once the last was answered and saved: "
            f"{rate:.1f} a second\n"
            f"Latency from camera to /segmentation/mask: median {statistics.median(latencies):.0f} "
            f"ms, worst {max(latencies):.0f} ms\n"
            f"Saved {out / 'mask'} and {out / 'overlay.mp4'}"
        )
    footage.check_all_was_read()
