"""Options that several verbs share."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size

DEVICES = "auto (default), cpu, cuda, cuda:N"
FOOTAGE = "an image, a folder of images, a video or a bag"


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


def add_input(
    parser: ArgumentParser, description: str = FOOTAGE, *, optional: bool = False
) -> None:
    parser.add_argument(
        "input", type=path, nargs="?" if optional else None, metavar="INPUT", help=description
    )
    parser.add_argument("--camera-topic", metavar="TOPIC", help="if a bag has several cameras")


def add_network(parser: Any, *, several: bool = False) -> None:
    add = partial(parser.add_argument, action="append" if several else "store")
    add("--model", help="default: the one in --weights, else stdc1")
    add("--weights", type=path, metavar="FILE|NAME", help="see `rt-seg models`; default: bundled")
    add("--input-size", type=size, metavar="WxH", help="default: as the weights were scored")


def add_segmenter(parser: Any, *, several: bool = False) -> None:
    add_network(parser, several=several)
    add = partial(parser.add_argument, action="append" if several else "store")
    add("--device", default=None if several else "auto", help=DEVICES)
    add("--precision", default=None if several else "auto", help="auto (default), fp32, fp16, int8")
    parser.add_argument("--threads", type=int, default=0, metavar="N", help="default: every core")


def add_overwrite(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace mask/, overlay/ and overlay.mp4 in DIR"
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
