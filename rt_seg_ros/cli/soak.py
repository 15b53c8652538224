"""Check that the node's memory stays flat over many frames, with faults and model swaps."""

import math
from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import RtSegError

_GROWTH_ALLOWED = 5  # percent


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--frames", type=options.positive_number, default=20_000, help="%(default)s"
    )
    parser.add_argument(
        "--camera-size", type=options.size, default="64x40", metavar="WxH", help="%(default)s"
    )
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.ros.tools.client import private_node
    from rt_seg_ros.ros.tools.soak import Soak

    frames, settings = math.ceil(arguments.frames), options.model_settings(arguments)
    settled = []
    with private_node(settings) as node, tqdm(total=frames, unit="frame", mininterval=1) as bar:
        soak = Soak(node, settings, arguments.camera_size)
        for done, mebibytes in soak.run(frames):
            bar.update(done - bar.n)
            if done >= frames / 10:
                settled.append(mebibytes)
    growth = 100 * (max(settled) / settled[0] - 1)
    print(
        f"{frames} frames answered, through {soak.swaps} model swaps. Resident memory: "
        f"{settled[0]:.0f} MiB after the first tenth, at most {max(settled):.0f} MiB from then on "
        f"(+{growth:.1f} %)"
    )
    if growth > _GROWTH_ALLOWED:
        raise RtSegError(f"memory grew by more than {_GROWTH_ALLOWED} %; please report this")
