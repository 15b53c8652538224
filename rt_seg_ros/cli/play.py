"""Publish an image, a folder, a video or a bag as a camera."""

from argparse import ArgumentParser, Namespace

from rt_seg_ros.cli import options
from rt_seg_ros.core.settings import CAMERA_TOPIC


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument("--topic", default=CAMERA_TOPIC, help="default: %(default)s")
    parser.add_argument(
        "--rate", type=options.positive_number, metavar="HZ", help="default: as recorded, else 10"
    )
    parser.add_argument("--loop", action="store_true", help="repeat until interrupted")


def run(arguments: Namespace) -> None:
    from rt_seg_ros.ros.tools.player import play
    from rt_seg_ros.sources.opening import open_footage

    footage = open_footage(arguments.input, camera_topic=arguments.camera_topic)
    play(footage, arguments.topic, arguments.rate or footage.rate, loop=arguments.loop)
    footage.check_all_was_read()
