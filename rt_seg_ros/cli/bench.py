"""Time frame to mask, beside plain PyTorch and the strongest form of each runtime."""

import math
from argparse import ArgumentParser, Namespace
from itertools import islice
from typing import Any

from rt_seg_ros.cli import options
from rt_seg_ros.core.errors import InputError, SettingError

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
    add("--layers", action="store_true", help="also time each layer of the CPU engine")
    add("--accuracy", action="store_true", help="instead plot all bundled files' mIoU and time")
    add("--no-baselines", action="store_true", help="time rt_seg_ros alone")
    add("--out", type=options.path, metavar="DIR", help="for the results as JSON and as a plot")
    add("--overwrite", action="store_true", help="replace those")
    options.add_segmenter(parser)
    parser.epilog = "Here --input-size defaults to 1024x512, the size that the STDC paper times."


def run(arguments: Namespace) -> None:
    from rt_seg_ros.benchmark import results as report

    if out := arguments.out:
        files = report.files(out, accuracy=arguments.accuracy)
        options.refuse_existing(*files, overwrite=arguments.overwrite)
        out.mkdir(parents=True, exist_ok=True)  # fail now rather than after the work
    results = _accuracy(arguments) if arguments.accuracy else _race(arguments)
    if out:
        report.write_results(results, out)
        print("Wrote", *files)


def _accuracy(arguments: Namespace) -> dict[str, Any]:
    from rt_seg_ros.benchmark.accuracy import accuracy_against_time
    from rt_seg_ros.benchmark.results import accuracy_table
    from rt_seg_ros.sources.datasets.layouts import open_dataset

    if not arguments.input:
        raise SettingError("--accuracy needs labels; give a labelled data set as INPUT")
    for name in ("model", "weights", "input_size", "ros", "untrained", "optimisations", "layers"):
        if getattr(arguments, name):
            option = name.replace("_", "-")
            raise SettingError(f"--accuracy runs the bundled files by itself; leave out --{option}")
    dataset = open_dataset(arguments.input, "val", whole=True)
    results = accuracy_against_time(dataset, options.model_settings(arguments))
    options.print_table(accuracy_table(results["runs"]), text_columns=3)
    return results | {"frames_from": arguments.input.resolve().name}


def _race(arguments: Namespace) -> dict[str, Any]:
    import cv2

    from rt_seg_ros.benchmark import results as report
    from rt_seg_ros.benchmark.run import benchmark
    from rt_seg_ros.sources.opening import open_footage

    race_nodes = None
    if arguments.ros:
        from rt_seg_ros.ros.tools import benchmark as through_ros

        race_nodes = through_ros.race_nodes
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
        layers=arguments.layers,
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
    if arguments.layers:
        options.print_table(report.layers_table(results["layers"]), text_columns=3)
        print(report.layers_verdict(results["layers"]))
    if arguments.optimisations:
        options.print_table(report.optimisations_table(results["optimisations"]))
    if arguments.ros:
        options.print_table(report.ros_table(results["ros"]))
    return results
