"""What `eval` and `tune` share: INPUT with its labels, and a log fit for many runs."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rt_seg_ros.core.errors import SettingError

if TYPE_CHECKING:
    from rt_seg_ros.evaluation.footage_to_score import FootageToScore

_SETS = "train_ids, cityscapes, camvid, camvid_train_ids or a mapping file"


def add_label_options(parser: ArgumentParser) -> Any:
    labels = parser.add_argument_group("labels")
    labels.add_argument("--split", default="val", help="default: val, or all if it has no splits")
    labels.add_argument("--labels", metavar="TOPIC|DIR", help="default: /camera/labels")
    labels.add_argument("--label-set", metavar="SET", help=f"{_SETS}; default: train_ids")
    return labels


def open_input(arguments: Namespace, outputs: list[Path]) -> "FootageToScore":
    """Refuses `outputs` that would replace anything that is read."""
    from rt_seg_ros.core.safe_files import refuse_clashes, refuse_output_inside
    from rt_seg_ros.evaluation.footage_to_score import open_footage_to_score
    from rt_seg_ros.sources.datasets.layouts import is_wrapped

    drive = open_footage_to_score(
        arguments.input,
        split=arguments.split,
        camera_topic=arguments.camera_topic,
        labels=arguments.labels,
        bit_depth=arguments.bit_depth,
        mask_topic=getattr(arguments, "mask_topic", None),
    )
    weights = arguments.weights or []
    sets = [
        Path(each) for each in (arguments.label_set, getattr(arguments, "mask_set", "")) if each
    ]
    described = [each.with_suffix(".yaml") for each in weights if each.suffix.lower() == ".onnx"]
    given = [arguments.input, arguments.input / "classes.yaml", *weights, *described, *sets]
    refuse_clashes(outputs, [*given, *drive.footage.files])
    if is_wrapped(arguments.input):  # elsewhere, no report is ever taken for input
        refuse_output_inside(arguments.out, arguments.input)
    if arguments.label_set and not drive.labels:
        raise SettingError("--label-set needs labels, and none were found; see --labels")
    return drive


@contextmanager
def logging_each_line_once() -> Iterator[None]:
    """Every run would announce its weights and skip the same frames again."""
    filters = {each: partial(_is_new, set()) for each in logging.getLogger().handlers}
    for handler, is_new in filters.items():
        handler.addFilter(is_new)
    try:
        yield
    finally:
        for handler, is_new in filters.items():
            handler.removeFilter(is_new)


def _is_new(said: set[str], record: logging.LogRecord) -> bool:
    is_new = record.getMessage() not in said
    said.add(record.getMessage())
    return is_new
