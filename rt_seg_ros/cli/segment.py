"""Write masks and overlays for an image, a folder, a video or a bag, without ROS."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from rt_seg_ros.cli import options
from rt_seg_ros.core.arrays import Rgb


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
    options.add_segmenter(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from rt_seg_ros.core.label_sets import LabelSet
    from rt_seg_ros.core.topics import MASK_TOPIC
    from rt_seg_ros.evaluation.offline_crf import CrfSegmenter
    from rt_seg_ros.images.overlays import blend, colorize
    from rt_seg_ros.images.results import ResultFolder
    from rt_seg_ros.segmenter import Segmenter
    from rt_seg_ros.sources.footage import Frame
    from rt_seg_ros.sources.opening import open_footage

    footage = open_footage(
        arguments.input, camera_topic=arguments.camera_topic, excluding=arguments.out
    )
    results = ResultFolder(
        arguments.out,
        source=arguments.input,
        video_rate=footage.rate if footage.is_video else None,
        overwrite=arguments.overwrite,
    )
    settings = options.model_settings(arguments)
    segmenter = CrfSegmenter(settings) if arguments.crf else Segmenter(*settings)
    label_set = LabelSet.of(segmenter.classes)
    in_flight: deque[Frame] = deque()  # itertools.tee would hold on to dozens of frames

    def read_frames() -> Iterator[Rgb]:
        for frame in footage:
            in_flight.append(frame)
            yield frame.rgb

    with closing(results), _bag(arguments.bag_out) as bag:
        for result in tqdm(segmenter.stream(read_frames()), total=footage.count, unit="frame"):
            frame = in_flight.popleft()
            overlay = blend(frame.rgb, colorize(result.mask, segmenter.classes))
            results.add(frame.name, result.mask, overlay)
            if bag:
                bag.write_mask(MASK_TOPIC, result.mask, frame, label_set)
    print(f"Masks written to {arguments.out / 'mask'}: {results.count}")
    footage.check_all_was_read()


def _bag(path: Path | None) -> Any:
    if path is None:
        return nullcontext()
    from rt_seg_ros.sources.bag_writer import new_bag  # only bags need rosbags

    return new_bag(path)
