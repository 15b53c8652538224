"""Fit weights to your camera, from its footage and few labels or none. Run it again to resume."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.cli.train import add_resources


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser, "a bag, a video or a folder of images")
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    parser.add_argument("--model", help="default: the one in --weights, else stdc1")
    parser.add_argument("--weights", default="bundled", metavar="FILE|NAME", help="to start from")
    parser.add_argument("--minutes", type=options.positive_number, default=15, help="default: 15")
    parser.add_argument(
        "--labelled", type=options.path, metavar="DATASET", help="your labels; may add classes"
    )
    parser.add_argument(
        "--teacher",
        metavar="NAME|PATH",
        help="a model of the Hugging Face hub or its folder, or weights; default: bundled",
    )
    parser.add_argument(
        "--fresh",
        action="store_true",
        help="use nothing that the bundled weights and teacher have learnt; needs --labelled",
    )
    add_resources(parser)


def run(arguments: Namespace) -> None:
    from dataclasses import fields

    from rt_seg_ros.engines.devices import choose_device
    from rt_seg_ros.segmenter import limit_threads
    from rt_seg_ros.sources.datasets.layouts import is_dataset, open_dataset
    from rt_seg_ros.sources.opening import open_footage
    from rt_seg_ros.training.adapt import Adaptation, adapt
    from rt_seg_ros.training.teachers.cache import Cache

    limit_threads(arguments.threads)
    source, out = arguments.input, arguments.out
    if is_dataset(source):  # its masks are no footage
        footage = open_dataset(source, "train")
    else:
        footage = open_footage(source, camera_topic=arguments.camera_topic)
    wish = Adaptation(*(getattr(arguments, each.name) for each in fields(Adaptation)))
    cache = Cache(arguments.cache or out / "cache")
    adapt(footage, source, wish, out, choose_device(arguments.device), cache)
    footage.check_all_was_read()
