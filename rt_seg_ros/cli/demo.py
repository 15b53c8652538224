"""Start the node in a private ROS domain, play frames to it, and save what it publishes."""

import statistics
import time
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from rt_seg_ros.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "input",
        type=options.path,
        nargs="?",
        metavar="INPUT",
        help=f"{options.FOOTAGE}; default: a synthetic drive",
    )
    parser.add_argument("--out", type=options.path, metavar="DIR", help="default: out/demo-<time>")
    options.add_overwrite(parser)
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.images.results import ResultFolder
    from rt_seg_ros.ros.client import private_node
    from rt_seg_ros.sources.footage import open_footage

    out = arguments.out or Path("out") / time.strftime("demo-%Y%m%d-%H%M%S")
    footage = open_footage(arguments.input, excluding=out)
    results = ResultFolder(
        out, source=arguments.input, video_rate=footage.rate, overwrite=arguments.overwrite
    )
    if arguments.input is None:
        print("No INPUT given: playing a synthetic drive that rt_seg_ros renders itself.")
    latencies = []
    with private_node(_node_parameters(arguments)) as node, closing(results):
        began = time.monotonic()
        for frame in tqdm(footage, total=footage.count, unit="frame"):
            answer = node.segment(frame.rgb)
            results.add(frame.name, answer.mask, answer.overlay)
            latencies.append(1000 * answer.seconds_to_mask)
        rate = results.count / (time.monotonic() - began)
    if latencies:
        print(
            f"{results.count} frames, each sent once the last was answered and saved: "
            f"{rate:.1f} a second\n"
            f"Latency from camera to /segmentation/mask: median {statistics.median(latencies):.0f} "
            f"ms, worst {max(latencies):.0f} ms\n"
            f"Saved {out / 'mask'} and {out / 'overlay.mp4'}"
        )
    footage.check_all_was_read()


def _node_parameters(arguments: Namespace) -> dict[str, str | int]:
    width, height = arguments.input_size or (0, 0)
    return {
        "model": arguments.model or "",
        "weights": str(arguments.weights or ""),
        "input_width": width,
        "input_height": height,
        "device": arguments.device,
        "precision": arguments.precision,
    }
