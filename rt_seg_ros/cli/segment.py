"""Write masks and overlays for an image, a folder, a video or a bag, without ROS."""

import logging
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from rt_seg_ros.cli import options

_FRAMES_AT_ONCE = 2  # cores that share one frame spend much time waiting for each other

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_input(parser)
    parser.add_argument("--out", type=options.path, metavar="DIR", required=True)
    options.add_overwrite(parser)
    parser.add_argument(
        "--bag-out", type=options.path, metavar="BAG", help="also write the masks as a new bag"
    )
    parser.add_argument(
        "--crf",
        action="store_true",
        help="refine each mask with a dense CRF; takes seconds a frame",
    )
    options.add_camera(parser)
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.core.label_sets import LabelSet
    from rt_seg_ros.core.settings import MASK_TOPIC
    from rt_seg_ros.evaluation.as_the_node import masks_as_the_node
    from rt_seg_ros.images.overlays import overlay
    from rt_seg_ros.images.view import View
    from rt_seg_ros.segmenter import Segmenter
    from rt_seg_ros.sources.footage import read_ahead
    from rt_seg_ros.sources.opening import open_footage
    from rt_seg_ros.sources.results import ResultFolder

    footage = open_footage(
        arguments.input,
        camera_topic=arguments.camera_topic,
        results=arguments.out,
        bit_depth=arguments.bit_depth,
    )
    new_bag = _bag(arguments.bag_out)
    results = ResultFolder(
        arguments.out,
        footage,
        overwrite=arguments.overwrite,
        as_video=footage.is_video,
        other_outputs=[arguments.bag_out] if arguments.bag_out else [],
    )
    settings = options.model_settings(arguments)
    if arguments.crf:  # it needs torch, which an ONNX file does not
        from rt_seg_ros.evaluation.offline_crf import CrfSegmenter
    at_once = 1 if arguments.crf else _FRAMES_AT_ONCE
    segmenter = CrfSegmenter(settings) if arguments.crf else Segmenter(*settings, streams=at_once)
    label_set = LabelSet.of(segmenter.classes)
    engines: dict[str, None] = {}  # in the order in which they ran
    blind: Counter[str] = Counter()

    view = View(segmenter.least_size_for, arguments.crop_bottom)
    with (
        closing(segmenter),
        new_bag as bag,
        results,
        closing(read_ahead(footage)) as frames,
        closing(masks_as_the_node(segmenter, view, frames, at_once)) as masked,
    ):
        for each in tqdm(masked, total=footage.count, unit="frame"):
            results.add(
                each.frame, each.mask, overlay(each.frame.rgb, each.mask, segmenter.classes)
            )
            if bag:
                bag.write_mask(MASK_TOPIC, each.mask, each.frame, label_set)
            engines[str(segmenter.engine)] = None
            blind.update([each.blindness] if each.blindness else [])

    for cause, count in blind.items():
        log.warning("%d frames have a mask of 255, as %s", count, cause)
    if engines:
        print(f"Ran {segmenter.card.model} with {', then with '.join(engines)}")
    print(f"Masks written to {results.masks}: {results.count}")
    footage.check_all_was_read()


def _bag(path: Path | None) -> Any:
    if path is None:
        return nullcontext()
    from rt_seg_ros.sources.bag_writer import check_new_bag, new_bag  # only bags need rosbags

    check_new_bag(path)
    return new_bag(path)
