"""Time frame to mask, beside a plain PyTorch node."""

import math
from argparse import ArgumentParser, Namespace
from itertools import islice
from statistics import median

from rt_seg_ros.cli import options

_DISTINCT_FRAMES = 16


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser, f"{options.FOOTAGE}; default: a synthetic drive", optional=True)
    parser.add_argument(
        "--camera-size", type=options.size, default="2048x1024", metavar="WxH", help="%(default)s"
    )
    parser.add_argument("--rounds", type=options.positive_number, default=20, help="%(default)s")
    options.add_segmenter(parser)
    parser.set_defaults(input_size="1024x512")
    parser.epilog = "Here --input-size defaults to 1024x512, the size that the STDC paper times."


def run(arguments: Namespace) -> None:
    import cv2

    from rt_seg_ros.evaluation.benchmark import plain_pytorch, race
    from rt_seg_ros.segmenter import Segmenter
    from rt_seg_ros.sources.opening import open_footage

    footage = open_footage(arguments.input, camera_topic=arguments.camera_topic)
    frames = [
        cv2.resize(frame.rgb, arguments.camera_size) for frame in islice(footage, _DISTINCT_FRAMES)
    ]
    footage.check_all_was_read()
    segmenter = Segmenter(*options.model_settings(arguments))
    ours, plain = f"rt_seg_ros ({segmenter.engine})", "plain PyTorch (eager fp32, 19 classes)"
    baseline = plain_pytorch(segmenter.card, arguments.input_size, segmenter.engine.device)
    times = race({ours: segmenter, plain: baseline}, frames, math.ceil(arguments.rounds))

    print(
        f"{segmenter.card.model}, camera {arguments.camera_size}, input {arguments.input_size}, "
        f"frames from {arguments.input or 'the synthetic drive'}"
    )
    rows = [
        [name, *(f"{of(each):.1f}" for of in (median, min, max))] for name, each in times.items()
    ]
    options.print_table([["Frame to mask, ms", "median", "fastest", "slowest"], *rows])
    print(f"rt_seg_ros is {median(times[plain]) / median(times[ours]):.1f} times as fast")
