"""Options that several verbs share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.limits import MAX_CROP_BOTTOM, MAX_FRAME_SIDE
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Sides, Size, parse_sides, parse_size

DEVICES = "auto (default), cpu, cuda, cuda:N"
ENGINES = "auto (default), pytorch, openvino, onnxruntime, tensorrt"
FOOTAGE = "an image, a folder of images, a video or a bag"


def path(text: str) -> Path:
    return Path(text).expanduser()


def size(text: str) -> Size:
    return _parsed(parse_size, text, "the size", range(1, MAX_FRAME_SIDE + 1))


def sides(text: str) -> Sides:
    return _parsed(parse_sides, text, "the size")


def crop_bottom(text: str) -> float:
    if not 0 <= float(text) <= MAX_CROP_BOTTOM:
        raise ArgumentTypeError(f"{text} is no share of the height from 0 to {MAX_CROP_BOTTOM}")
    return float(text)


def _parsed(parse: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return parse(*arguments)
    except SettingError as error:  # argparse would hide its message
        raise ArgumentTypeError(str(error)) from error


def positive_number(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"{text} is not above 0")
    return float(text)


def add_input(
    parser: ArgumentParser, description: str = FOOTAGE, *, optional: bool = False
) -> None:
    parser.add_argument(
        "input", type=path, nargs="?" if optional else None, metavar="INPUT", help=description
    )
    parser.add_argument(
        "--camera-topic", metavar="TOPIC", help="if a bag or a video has several cameras"
    )


def add_camera(parser: Any) -> None:
    """The node's parameters of the same names."""
    parser.add_argument(
        "--crop-bottom",
        type=crop_bottom,
        default=0.0,
        metavar="SHARE",
        help="of the height to leave out, such as 0.2 for a bonnet",
    )
    parser.add_argument(
        "--bit-depth",
        type=int,
        choices=(0, *range(8, 17)),
        default=0,
        metavar="BITS",
        help="used of each 16-bit sample, 8 to 16; default: detected",
    )


def add_network(parser: Any, *, several: bool = False) -> None:
    add = partial(parser.add_argument, action="append" if several else "store")
    add("--model", help="default: the one in --weights, else stdc1")
    add(
        "--weights",
        type=path,
        metavar="FILE|NAME",
        help="bundled (default), fast, dino, hf:OWNER/NAME, ...: see `rt-seg models`",
    )
    add("--input-size", type=sides, metavar="WxH|W", help="default: as the weights were scored")


def add_segmenter(parser: Any, *, several: bool = False) -> None:
    add_network(parser, several=several)
    add = partial(parser.add_argument, action="append" if several else "store")
    add("--device", default=None if several else "auto", help=DEVICES)
    add(
        "--precision",
        default=None if several else "auto",
        help="auto (default), fp32, fp16, bf16, int8",
    )
    add("--engine", default=None if several else "auto", help=ENGINES)
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="default: every core")


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the files that this run writes"
    )


def model_settings(arguments: Namespace) -> ModelSettings:
    return ModelSettings(*(getattr(arguments, name) for name in ModelSettings._fields))


def refuse_existing(*paths: Path, overwrite: bool) -> None:
    for each in paths:
        if each.exists() and not overwrite:
            raise SettingError(f"{each} exists; choose another --out, or add --overwrite")


def print_table(rows: list[list[str]], *, text_columns: int = 1) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        texts = map(str.ljust, row[:text_columns], widths)
        print(*texts, *map(str.rjust, row[text_columns:], widths[text_columns:]), sep="  ")
