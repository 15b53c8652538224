"""Options that several verbs share."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from rt_seg_ros.arrays import Size
from rt_seg_ros.limits import MAX_FRAME_SIDE

if TYPE_CHECKING:
    from rt_seg_ros.segmenter import Segmenter

FOOTAGE = "an image, a folder of images or a video"


def path(text: str) -> Path:
    return Path(text).expanduser()


def size(text: str) -> Size:
    match = re.fullmatch(r"(\d+) *[x×] *(\d+)", text.strip().lower())  # noqa: RUF001
    if not match or not all(0 < int(side) <= MAX_FRAME_SIDE for side in match.groups()):
        raise ArgumentTypeError(f"{text!r} is no WxH up to {MAX_FRAME_SIDE}, such as 1024x512")
    return Size(*map(int, match.groups()))


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (default), cpu, cuda or cuda:N")


def add_segmenter(parser: ArgumentParser) -> None:
    parser.add_argument("--model", help="default: the one in --weights, else stdc1")
    parser.add_argument("--weights", type=path, metavar="FILE", help="default: the bundled ones")
    parser.add_argument(
        "--input-size", type=size, metavar="WxH", help="default: as the weights were scored"
    )
    add_device(parser)
    parser.add_argument("--precision", default="auto", help="auto (default), fp32, fp16 or int8")


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace mask/, overlay/ and overlay.mp4 in DIR"
    )


def build_segmenter(arguments: Namespace) -> "Segmenter":
    from rt_seg_ros.segmenter import Segmenter

    return Segmenter(
        arguments.model,
        arguments.weights,
        arguments.input_size,
        arguments.device,
        arguments.precision,
    )
