"""Fit weights to your camera, from its footage and few labels or none. Run it again to resume."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.cli.train import add_resources, saying_how_to_resume
from rt_seg_ros.core.safe_files import refuse_output_inside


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
        help="any weights, or a model of the Hugging Face hub; default: dino",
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
    from rt_seg_ros.sources.datasets.layouts import open_frames
    from rt_seg_ros.training.adapt import Adaptation, adapt
    from rt_seg_ros.training.teaching.cache import Cache

    limit_threads(arguments.threads)
    source, out = arguments.input, arguments.out
    cache = arguments.cache or out / "cache"
    for written in (out, cache):
        refuse_output_inside(written, *filter(None, (source, arguments.labelled)))
    footage = open_frames(source, arguments.camera_topic)
    wish = Adaptation(*(getattr(arguments, each.name) for each in fields(Adaptation)))
    with saying_how_to_resume():
        adapt(footage, source, wish, out, choose_device(arguments.device), Cache(cache))
    footage.check_all_was_read()
