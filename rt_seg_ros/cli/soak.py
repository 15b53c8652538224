"""Check that the node's memory stays flat over many frames, with faults mixed in."""

import math
from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import RtSegError

_GROWTH_ALLOWED = 5  # percent
_OUTPUTS = ("/segmentation/mask", "/segmentation/overlay", "/segmentation/confidence")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--frames", type=options.positive_number, default=20_000, help="%(default)s"
    )
    parser.add_argument(
        "--camera-size", type=options.size, default="160x96", metavar="WxH", help="%(default)s"
    )
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.ros.tools.client import private_node
    from rt_seg_ros.ros.tools.soak import soak

    frames = math.ceil(arguments.frames)
    with private_node(options.model_settings(arguments), _OUTPUTS) as node:
        memory = list(tqdm(soak(node, frames, arguments.camera_size), total=frames, unit="frame"))
    settled = memory[frames // 10 :]
    growth = 100 * (max(settled) / settled[0] - 1)
    print(
        f"{frames} frames answered. Resident memory: {settled[0]:.0f} MiB after the first tenth, "
        f"at most {max(settled):.0f} MiB from then on (+{growth:.1f} %)"
    )
    if growth > _GROWTH_ALLOWED:
        raise RtSegError(f"memory grew by more than {_GROWTH_ALLOWED} %; please report this")
