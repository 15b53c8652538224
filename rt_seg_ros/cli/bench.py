"""Time frame to mask, beside plain PyTorch and the usual ways to speed it up."""

import math
from argparse import ArgumentParser, Namespace
from itertools import islice

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import InputError

_DISTINCT_FRAMES = 16


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser, f"{options.FOOTAGE}; default: a synthetic drive", optional=True)
    add, number = parser.add_argument, options.positive_number
    add("--camera-size", type=options.size, default="2048x1024", metavar="WxH", help="%(default)s")
    add("--rounds", type=number, default=20, help="of taking turns; default: %(default)s")
    add("--seconds", type=number, default=3, help="of each paced or flat-out run; default: 3")
    add("--ros", action="store_true", help="also time the real node, in a private ROS domain")
    add("--untrained", action="store_true", help="time --model as in its paper, without weights")
    add("--optimisations", action="store_true", help="also time the GPU engine without each one")
    add("--no-baselines", action="store_true", help="time rt_seg_ros alone")
    add("--out", type=options.path, metavar="DIR", help="for bench.json and bench.png")
    add("--overwrite", action="store_true", help="replace those")
    options.add_segmenter(parser)
    parser.epilog = "Here --input-size defaults to 1024x512, the size that the STDC paper times."


def run(arguments: Namespace) -> None:
    import cv2

    from rt_seg_ros.benchmark import results as report
    from rt_seg_ros.benchmark.run import benchmark
    from rt_seg_ros.sources.opening import open_footage

    race_nodes = None
    if arguments.ros:
        from rt_seg_ros.ros.tools import benchmark as through_ros

        race_nodes = through_ros.race_nodes
    if out := arguments.out:
        options.refuse_existing(
            *(out / name for name in report.FILES), overwrite=arguments.overwrite
        )
        out.mkdir(parents=True, exist_ok=True)  # fail now rather than after the work
    footage = open_footage(arguments.input, camera_topic=arguments.camera_topic)
    frames = [
        cv2.resize(frame.rgb, arguments.camera_size) for frame in islice(footage, _DISTINCT_FRAMES)
    ]
    footage.check_all_was_read()
    if not frames:
        raise InputError(f"{arguments.input} holds no frames; give another input")
    settings, rounds = options.model_settings(arguments), math.ceil(arguments.rounds)
    results = benchmark(
        settings,
        frames,
        rounds=rounds,
        seconds=arguments.seconds,
        untrained=arguments.untrained,
        baselines=not arguments.no_baselines,
        optimisations=arguments.optimisations,
        race_nodes=race_nodes,
    )
    results["frames_from"] = str(arguments.input or "the synthetic drive")

    title = (
        "{model} ({weights}), camera {camera_size}, input {input_size}, frames from {frames_from}"
    )
    print(title.format_map(results))
    options.print_table(report.race_table(results["contenders"]))
    print(*report.verdicts(results["contenders"]), sep="\n")
    for line in report.legend(results["contenders"]):
        print(line)
    if arguments.optimisations:
        options.print_table(report.optimisations_table(results["optimisations"]))
    if arguments.ros:
        options.print_table(report.ros_table(results["ros"]))
    if out:
        report.write_results(results, out)
        print("Wrote", *(out / name for name in report.FILES))
